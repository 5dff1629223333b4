import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A DL4J object as text, so that one scenario serves releases whose Java signatures differ.
 *
 * <p>{@code Bidirectional(ADD, LSTM nOut=3 activation=TANH)} stands for {@code new
 * Bidirectional(Mode.ADD, new LSTM.Builder().nOut(3).activation(Activation.TANH).build())}. A value
 * is a number, a 'string', a [list], a constant's name or another object. An option that starts
 * with a capital goes to the setter of the built object, past the builder.
 */
final class Spec {
    private static final Pattern TOKEN = Pattern.compile("'[^']*'|-?\\d[\\d.e-]*|\\w+|\\S");

    final String name;
    final List<Object> arguments = new ArrayList<>();
    final Map<String, Object> options = new LinkedHashMap<>();

    private Spec(String name) {
        this.name = name;
    }

    static Spec parse(String text) {
        List<String> tokens = new ArrayList<>();
        for (Matcher token = TOKEN.matcher(text); token.find(); ) {
            tokens.add(token.group());
        }
        tokens.add("");
        Object value = value(tokens, true);
        if (tokens.size() != 1) {
            throw new IllegalArgumentException("cannot parse: " + text);
        }
        return (Spec) value;
    }

    /** The value of an option has no options itself: those that follow belong to the outer object. */
    private static Object value(List<String> tokens, boolean withOptions) {
        String token = tokens.remove(0);
        if (token.equals("[")) {
            return values(tokens, "]");
        }
        if (token.startsWith("'")) {
            return token.substring(1, token.length() - 1);
        }
        if (token.matches("-?\\d+")) {
            return Long.valueOf(token);
        }
        if (token.matches("-?\\d.*")) {
            return Double.valueOf(token);
        }
        Spec spec = new Spec(token);
        if (accept(tokens, "(")) {
            spec.arguments.addAll(values(tokens, ")"));
        }
        while (withOptions && tokens.size() > 1 && tokens.get(1).equals("=")) {
            String option = tokens.remove(0);
            tokens.remove(0);
            spec.options.put(option, value(tokens, false));
        }
        return spec;
    }

    private static List<Object> values(List<String> tokens, String end) {
        List<Object> values = new ArrayList<>();
        while (!accept(tokens, end)) {
            values.add(value(tokens, true));
            accept(tokens, ",");
        }
        return values;
    }

    private static boolean accept(List<String> tokens, String token) {
        return tokens.get(0).equals(token) && tokens.remove(0) != null;
    }

    @Override
    public String toString() {
        return name;
    }
}
