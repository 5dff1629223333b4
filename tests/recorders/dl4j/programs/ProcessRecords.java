import java.nio.file.*;
import java.util.*;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.datavec.api.transform.*;
import org.datavec.api.transform.condition.*;
import org.datavec.api.transform.condition.column.*;
import org.datavec.api.transform.condition.string.*;
import org.datavec.api.transform.filter.*;
import org.datavec.api.transform.schema.Schema;
import org.datavec.api.transform.transform.categorical.*;
import org.datavec.api.transform.transform.doubletransform.*;
import org.datavec.api.transform.transform.integer.*;
import org.datavec.api.transform.transform.parse.*;
import org.datavec.api.transform.transform.string.*;
import org.datavec.api.transform.transform.time.*;
import org.datavec.api.writable.*;
import org.joda.time.*;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Records processes, each with what it makes of some rows: the cells, "filtered" or "throws". */
public final class ProcessRecords {
    static final Map<String, Object> CASES = new LinkedHashMap<>();
    static final String[] WHOLE = {
        "7;2", "-7;4", "7;-4", "0;3", "5;0", "2147483647;2", "-2147483648;-1", "+3;011", "0x1F;2",
        "9223372036854775807;3", "3.0;1", ";1", " 5;1", "101;1"
    };
    static final String[] REAL = {
        "1.5;0.1", "-83.25;7.5", "0.0;0.0", "-0.0;-0.0", "1.0E7;3", "4.2E-4;-1", "NaN;1", "0.001;9",
        "Infinity;2", "-Infinity;2", "1e300;1e300", "16777217;.5", "-0.3;2f", " 2 ;3", "nan;1", ";1"
    };
    static final String[] WORDS = {
        "red;1", "green;0", "blue;2", "Red;3", ";-1", " red;1", "a b\tc;1", "Çß٣;2", "ab12-cd345;0",
        "red,blue;1", "red,,;1", "x\n;1", "x\r\n;1", "-42;1", "a\u00a0b\u2028;1"
    };
    static final String[] TIMES = {
        "2021-03-14 01:59:26", "2020-2-29 23:30:0", "2021-03-28 02:30:00", "2022-10-30 02:15:45",
        "1969-12-31 12:00:01", "2021-01-03 00:00:00", "2021-02-30 00:00:00", "21-01-03 00:00:00",
        "20210314", "2021031", "14/mar/2021 12:05 AM", "14/Mar/2021 01:05 pm", "2021-03-14",
        "2021-03-14T01:59:26.5+0530", "2021-03-14t01:59:26.123Z", "2021-03-14T01:59:26.12-08:00"
    };

    static void add(String name, Schema.Builder schema, String[] rows,
            UnaryOperator<TransformProcess.Builder> steps) {
        TransformProcess process = steps.apply(new TransformProcess.Builder(schema.build())).build();
        List<Object> results = new ArrayList<>();
        for (String row : rows) {
            List<Writable> cells = new ArrayList<>();
            for (String cell : row.split(";", -1)) cells.add(new Text(cell));
            try {
                List<Writable> made = process.execute(cells);
                results.add(made == null ? "filtered" : made.stream().map(Object::toString).toArray());
            } catch (RuntimeException e) {
                results.add("throws");
            }
        }
        CASES.put(name, new TreeMap<>(Map.of("json", process.toJson(), "yaml", process.toYaml(),
                "rows", rows, "results", results, "names", process.getFinalSchema().getColumnNames())));
    }

    static Schema.Builder ints() {
        return new Schema.Builder().addColumnInteger("a", 1, 100).addColumnInteger("b");
    }

    static Schema.Builder longs() {
        return new Schema.Builder().addColumnLong("a", -5L, 100L).addColumnLong("b");
    }

    static Schema.Builder doubles() {
        return new Schema.Builder().addColumnDouble("a", -1.0, 2.0).addColumnDouble("b");
    }

    static Schema.Builder floats() {
        return new Schema.Builder().addColumnFloat("a").addColumnFloat("b");
    }

    static Schema.Builder words() {
        return new Schema.Builder().addColumnString("a").addColumnInteger("b");
    }

    static Schema.Builder colours() {
        return new Schema.Builder().addColumnCategorical("a", "red", "green", "blue").addColumnInteger("b");
    }

    /** A transform that 1.0.0-alpha may lack, by its first constructor that takes the arguments. */
    static void addIfKnown(String name, Schema.Builder schema, String[] rows, String type, Object... args)
            throws Exception {
        String full = "org.datavec.api.transform.transform." + type;
        if (ProcessRecords.class.getResource(full.replace('.', '/') + ".class") == null) return;
        for (java.lang.reflect.Constructor<?> each : Class.forName(full).getConstructors()) {
            Transform transform;
            try {
                transform = (Transform) each.newInstance(args);
            } catch (IllegalArgumentException e) {
                continue;
            }
            add(name, schema, rows, p -> p.transform(transform));
            return;
        }
        throw new IllegalStateException(type);
    }

    static void numbers() throws Exception {
        for (MathOp op : MathOp.values()) {
            add("int " + op, ints(), WHOLE, p -> p.integerMathOp("a", op, -4));
            add("long " + op, longs(), WHOLE, p -> p.longMathOp("a", op, 3));
            add("double " + op, doubles(), REAL, p -> p.doubleMathOp("a", op, -7.5).doubleMathOp("b", op, 0));
            addIfKnown("float " + op, floats(), REAL, "floattransform.FloatMathOpTransform", "a", op, 0.1f);
            if (op.name().matches("Reverse.*|Scalar.*")) continue;
            add("ints " + op, ints(), WHOLE, p -> p.integerColumnsMathOp("c", op, "a", "b"));
            add("longs " + op, longs(), WHOLE, p -> p.longColumnsMathOp("c", op, "a", "b"));
            add("doubles " + op, doubles(), REAL, p -> p.doubleColumnsMathOp("c", op, "a", "b"));
            addIfKnown("floats " + op, floats(), REAL, "floattransform.FloatColumnsMathOpTransform",
                    "c", op, List.of("a", "b"));
        }
        for (MathFunction f : MathFunction.values()) {
            add("function " + f, doubles(), REAL, p -> p.doubleMathFunction("a", f));
        }
        addIfKnown("float function", floats(), REAL, "floattransform.FloatMathFunctionTransform", "a", MathFunction.SQRT);
        addIfKnown("to float", doubles(), REAL, "floattransform.ConvertToFloat", "a");
        add("casts", doubles(), REAL, p -> p.convertToDouble("a").convertToInteger("a").convertToDouble("b").convertToString("b"));
        add("narrowing", longs(), WHOLE, p -> p.longMathOp("a", MathOp.Add, 0).convertToInteger("a"));
        add("parse", words(), REAL, p -> p.transform(new ParseDoubleTransform()));
        add("min max", doubles(), REAL, p -> p.transform(new MinMaxNormalizer("a", -3, 8, -1, 2)).transform(new MinMaxNormalizer("b", 3, 3)));
        add("standardize", doubles(), REAL, p -> p.transform(new StandardizeNormalizer("a", 0.3, 1.7)).transform(new SubtractMeanNormalizer("b", 0.7)));
        add("function log2", doubles(), REAL, p -> p.transform(new Log2Normalizer("a", 4.5, -1, 0.5)));
        add("empty int", ints(), WHOLE, p -> p.transform(new ReplaceEmptyIntegerWithValueTransform("a", 9)));
        add("invalid int", ints(), WHOLE, p -> p.transform(new ReplaceInvalidWithIntegerTransform("a", 9)));
        add("moved limits", ints(), WHOLE, p -> p.integerMathOp("a", MathOp.Multiply, -2).filter(new FilterInvalidValues()));
        add("kept limits", doubles(), REAL, p -> p.transform(new SubtractMeanNormalizer("a", 1)).filter(new FilterInvalidValues("a")));
    }

    static void filter(String name, Schema.Builder schema, String[] rows, Condition condition) {
        add("filter " + name, schema, rows, p -> p.filter(new ConditionFilter(condition)));
    }

    static void conditions() {
        for (ConditionOp op : ConditionOp.values()) {
            boolean isSet = op.name().endsWith("Set");
            filter("int " + op, ints(), WHOLE, isSet ? new IntegerColumnCondition("a", op, new TreeSet<>(Set.of(7, 0))) : new IntegerColumnCondition("a", op, 7));
            filter("double " + op, doubles(), REAL, isSet ? new DoubleColumnCondition("a", op, new TreeSet<>(Set.of(0.0, Double.NaN))) : new DoubleColumnCondition("a", op, 0.0));
        }
        Condition big = new LongColumnCondition("a", ConditionOp.GreaterThan, 4L);
        Condition one = new LongColumnCondition("b", ConditionOp.Equal, 1L);
        filter("or", longs(), WHOLE, BooleanCondition.OR(new InvalidValueColumnCondition("a"), big));
        filter("and", longs(), WHOLE, BooleanCondition.AND(BooleanCondition.NOT(one), big));
        filter("xor", longs(), WHOLE, BooleanCondition.XOR(big, one));
        filter("nan", doubles(), REAL, BooleanCondition.OR(new NaNColumnCondition("a"), new InfiniteColumnCondition("a")));
        filter("null", words(), WORDS, new NullWritableColumnCondition("a"));
        filter("string", words(), WORDS, new StringColumnCondition("a", ConditionOp.Equal, "red"));
        filter("category", colours(), WORDS, new CategoricalColumnCondition("a", ConditionOp.NotInSet, new TreeSet<>(Set.of("red", "blue"))));
        add("invalid double", doubles(), REAL, p -> p.filter(new FilterInvalidValues()));
        add("invalid infinite", new Schema.Builder().addColumnDouble("a", 0.0, 2.0, true, true).addColumnFloat("b"), REAL, p -> p.filter(new FilterInvalidValues("a")));
        add("invalid category", colours(), WORDS, p -> p.filter(new FilterInvalidValues("a")));
        add("invalid string", new Schema.Builder().addColumnString("a", "\\D+", 3, 4).addColumnInteger("b"), WORDS, p -> p.filter(new FilterInvalidValues()));
        add("replace", longs(), WHOLE, p -> p.conditionalReplaceValueTransform("a", new Text("né"), one).conditionalCopyValueTransform("b", "a", one));
        add("default", longs(), WHOLE, p -> p.conditionalReplaceValueTransformWithDefault("b", new FloatWritable(0.1f), new BooleanWritable(true), big));
    }

    static void columnsAndStrings() throws Exception {
        add("columns", words(), WORDS, p -> p.duplicateColumns(List.of("b", "a"), List.of("c", "d")).renameColumn("a", "e")
                .addConstantLongColumn("k", 5).reorderColumns("k", "d").removeColumns("b").removeAllColumnsExceptFor("c", "k", "d"));
        add("one hot", colours(), WORDS, p -> p.categoricalToOneHot("a").integerToOneHot("b", 0, 2));
        add("index", words(), WORDS, p -> p.stringToCategorical("a", List.of("blue", "red")).categoricalToInteger("a"));
        add("category", words(), WORDS, p -> p.integerToCategorical("b", List.of("z", "y", "x")).categoricalToInteger("b"));
        add("pivot", colours(), WORDS, p -> p.transform(new PivotTransform("a", "b")));
        add("list", words(), WORDS, p -> p.transform(new StringListToCategoricalSetTransform("a", List.of("r", "l"), List.of("red", "blue"), ",")));
        add("strings", words(), WORDS, p -> p.transform(new ReplaceEmptyStringTransform("a", "none")).stringRemoveWhitespaceTransform("a")
                .stringMapTransform("a", Map.of("red", "rot")).appendStringColumnTransform("a", "!")
                .transform(new ChangeCaseStringTransform("a", ChangeCaseStringTransform.CaseType.UPPER))
                .transform(new ConcatenateStringColumns("c", "_", "b", "a")));
        add("others", words(), WORDS, p -> p.transform(new MapAllStringsExceptListTransform("a", "other", List.of("red"))));
        for (String regex : List.of("(\\d+)", "([a-c]*?)", "(.)$", "(?i)^(r|ç)", "(\\s|\\W)", "([^\\w,-]{1,2})(?!d)", "(e)?d|(\\.)")) {
            add("replace " + regex, words(), WORDS, p -> p.replaceStringTransform("a", Map.of(regex, "<$1\\$$0>")));
            filter(regex, words(), WORDS, new StringRegexColumnCondition("a", regex + ".*"));
        }
        String digit = "categorical.FirstDigitTransform";
        try {
            for (Object mode : Class.forName("org.datavec.api.transform.transform." + digit + "$Mode").getEnumConstants()) {
                addIfKnown("digit " + mode, words(), WHOLE, digit, "a", "c", mode);
            }
        } catch (ClassNotFoundException e) {
            // 1.0.0-alpha has none.
        }
    }

    static void times() throws Exception {
        DateTimeZone berlin = DateTimeZone.forID("Europe/Berlin");
        String usual = "YYYY-MM-dd HH:mm:ss";
        for (String pattern : List.of(usual, "yyyyMMdd", "dd/MMM/yyyy hh:mm a", "yyyy-MM-dd'T'HH:mm:ss.SSSZ")) {
            add("time " + pattern, new Schema.Builder().addColumnString("a"), TIMES, p -> p.stringToTimeTransform("a", pattern, berlin));
        }
        DeriveColumnsFromTimeTransform.Builder derive = new DeriveColumnsFromTimeTransform.Builder("a")
                .addStringDerivedColumn("text", "d.MM.yyyy 'at' H:mm", DateTimeZone.forOffsetHoursMinutes(-3, 30));
        for (String field : ("year yearOfEra yearOfCentury centuryOfEra monthOfYear weekyear weekOfWeekyear dayOfYear dayOfMonth "
                + "dayOfWeek halfdayOfDay hourOfDay hourOfHalfday clockhourOfDay clockhourOfHalfday minuteOfDay minuteOfHour "
                + "secondOfDay secondOfMinute millisOfDay millisOfSecond").split(" ")) {
            derive.addIntegerDerivedColumn(field, (DateTimeFieldType) DateTimeFieldType.class.getMethod(field).invoke(null));
        }
        add("derive", new Schema.Builder().addColumnString("a"), TIMES, p -> p.stringToTimeTransform("a", usual, berlin)
                .timeMathOp("a", MathOp.Add, 1500, TimeUnit.MILLISECONDS).transform(derive.build()));
        add("time column", new Schema.Builder().addColumnTime("a", DateTimeZone.UTC).addColumnLong("b"), WHOLE,
                p -> p.timeMathOp("a", MathOp.Subtract, 2, TimeUnit.DAYS)
                        .filter(new ConditionFilter(new TimeColumnCondition("a", ConditionOp.LessThan, -172800000L))));
    }

    public static void main(String[] args) throws Exception {
        numbers();
        conditions();
        columnsAndStrings();
        times();
        new ObjectMapper().writeValue(Path.of(args[0]).toFile(), CASES);
    }
}
