package dl4jimport.agent;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Reaches the program's DL4J, whatever its release and class loader. */
public final class Reflect {
    private static final ClassValue<Map<String, Optional<Field>>> FIELDS =
            new ClassValue<Map<String, Optional<Field>>>() {
                @Override
                protected Map<String, Optional<Field>> computeValue(Class<?> type) {
                    return new ConcurrentHashMap<>();
                }
            };

    private Reflect() {}

    /** Calls a public method without arguments. */
    public static Object call(Object target, String name) throws ReflectiveOperationException {
        Method method = target.getClass().getMethod(name);
        method.setAccessible(true);
        return method.invoke(target);
    }

    /** Null if the target is null or has no such field. Unlike a getter, this creates and locks nothing. */
    public static Object field(Object target, String name) throws ReflectiveOperationException {
        if (target == null) {
            return null;
        }
        Class<?> type = target.getClass();
        Optional<Field> field = FIELDS.get(type).computeIfAbsent(name, key -> find(type, key));
        return field.isPresent() ? field.get().get(target) : null;
    }

    /** The class of that name among an object's own and its superclasses, or null. */
    public static Class<?> ancestor(Object target, String name) {
        Class<?> type = target.getClass();
        while (type != null && !type.getName().equals(name)) {
            type = type.getSuperclass();
        }
        return type;
    }

    static Throwable cause(Throwable error) {
        return error instanceof InvocationTargetException ? error.getCause() : error;
    }

    private static Optional<Field> find(Class<?> start, String name) {
        for (Class<?> type = start; type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return Optional.of(field);
                }
            }
        }
        return Optional.empty();
    }
}
