package dl4jimport.agent;

import java.lang.reflect.Array;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.StringJoiner;

/** JSON in ASCII, from maps, iterables, arrays, numbers, booleans and null. All else becomes text. */
public final class Json {
    private Json() {}

    public static Map<String, Object> object(Object... keysAndValues) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (int i = 0; i < keysAndValues.length; i += 2) {
            object.put((String) keysAndValues[i], keysAndValues[i + 1]);
        }
        return object;
    }

    public static String text(Object value) {
        // Python reads NaN and Infinity as Java spells them.
        if (value == null || value instanceof Number || value instanceof Boolean) {
            return String.valueOf(value);
        }
        if (value instanceof Map) {
            StringJoiner fields = new StringJoiner(",", "{", "}");
            ((Map<?, ?>) value).forEach((key, item) -> fields.add(quoted(String.valueOf(key)) + ":" + text(item)));
            return fields.toString();
        }
        StringJoiner items = new StringJoiner(",", "[", "]");
        if (value instanceof Iterable) {
            ((Iterable<?>) value).forEach(item -> items.add(text(item)));
        } else if (value.getClass().isArray()) {
            for (int i = 0; i < Array.getLength(value); i++) {
                items.add(text(Array.get(value, i)));
            }
        } else {
            return quoted(value.toString());
        }
        return items.toString();
    }

    private static String quoted(String text) {
        StringBuilder out = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            if (c < ' ' || c > '~' || c == '"' || c == '\\') {
                out.append("\\u").append(Integer.toHexString(0x10000 | c), 1, 5);
            } else {
                out.append(c);
            }
        }
        return out.append('"').toString();
    }
}
