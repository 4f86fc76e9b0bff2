package ebbstore.client;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Reads the fields of the caller's objects. */
final class Fields {
    private static final ClassValue<List<Field>> DECLARED = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            return Stream.<Class<?>>iterate(type, Objects::nonNull, Class::getSuperclass)
                    .flatMap(each -> Arrays.stream(each.getDeclaredFields()))
                    .filter(field -> !Modifier.isStatic(field.getModifiers()))
                    .toList();
        }
    };

    private Fields() {}

    /** Those of an instance, with the inherited ones. */
    static List<Field> of(Class<?> type) {
        return DECLARED.get(type);
    }

    /** Whether all can be read, which those of the JDK's classes cannot. */
    static boolean areOpen(Class<?> type) {
        return !type.getName().startsWith("java.") && of(type).stream().allMatch(Field::trySetAccessible);
    }

    /** The class must have passed {@link #areOpen}. */
    static Object read(Field field, Object object) {
        try {
            return field.get(object);
        } catch (IllegalAccessException cause) {
            throw new IllegalStateException(cause);
        }
    }
}
