package ebbstore.client;

import com.google.protobuf.ByteString;
import com.google.protobuf.MessageLite;
import ebbstore.client.transport.Errors;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.io.Serializable;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Stream;
import org.objenesis.Objenesis;
import org.objenesis.ObjenesisStd;

/**
 * Copies an object for which there is no codec. The caller's classes are copied field by field. The fields of the
 * JDK's classes are closed, so those go through Java serialization, which hands their elements back to this class.
 */
final class DeepCopy {
    private static final Objenesis OBJENESIS = new ObjenesisStd();
    private static final Set<Class<?>> IMMUTABLE = Set.of(
            String.class,
            Long.class,
            Integer.class,
            Double.class,
            Float.class,
            Short.class,
            Byte.class,
            Boolean.class,
            Character.class,
            Bytes.class,
            BigDecimal.class,
            BigInteger.class,
            Duration.class,
            Instant.class,
            UUID.class);
    /** The classes behind {@code List.of} and {@code Stream.toList}. */
    private static final List<Class<?>> FIXED_LISTS =
            List.of(List.of().getClass(), List.of(0).getClass());

    private static final ClassValue<Boolean> IS_IMMUTABLE = new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
            return isImmutable(type, new HashSet<>());
        }
    };

    private final Map<Object, Object> copies = new IdentityHashMap<>();

    private DeepCopy() {}

    @SuppressWarnings("unchecked")
    static <T> T of(String what, T value) {
        try {
            return isImmutable(value) ? value : (T) new DeepCopy().copy(value);
        } catch (IOException | ReflectiveOperationException cause) {
            throw Errors.invalid("The " + what
                    + " cannot be copied, which keeps later changes out of it. Use plain data instead. The cause is "
                    + cause);
        }
    }

    private static boolean isImmutable(Object value) {
        return value == null || IS_IMMUTABLE.get(value.getClass());
    }

    /** A record is immutable if the declared types of its components are. A record can refer to its own type. */
    private static boolean isImmutable(Class<?> type, Set<Class<?>> seenRecords) {
        if (type.isRecord()) {
            return !seenRecords.add(type)
                    || Arrays.stream(type.getRecordComponents())
                            .allMatch(part -> isImmutable(part.getType(), seenRecords));
        }
        return type.isPrimitive()
                || IMMUTABLE.contains(type)
                || Stream.of(Enum.class, MessageLite.class, ByteString.class, Path.class)
                        .anyMatch(base -> base.isAssignableFrom(type));
    }

    private Object copy(Object value) throws IOException, ReflectiveOperationException {
        if (isImmutable(value)) {
            return value;
        }
        if (!copies.containsKey(value)) {
            copies.put(value, newCopy(value));
        }
        return copies.get(value);
    }

    private Object newCopy(Object value) throws IOException, ReflectiveOperationException {
        Class<?> type = value.getClass();
        if (value instanceof Optional<?> optional) {
            return Optional.ofNullable(copy(optional.orElse(null)));
        }
        if (value instanceof byte[] bytes) {
            return bytes.clone();
        }
        if (type == ArrayList.class) {
            List<Object> list = new ArrayList<>();
            copies.put(value, list);
            for (Object element : (List<?>) value) {
                list.add(copy(element));
            }
            return list;
        }
        if (FIXED_LISTS.contains(type) && ((List<?>) value).stream().allMatch(DeepCopy::isImmutable)) {
            return value;
        }
        if (!isCopiedByFields(type)) {
            return value instanceof Map.Entry<?, ?> entry && !(value instanceof Serializable)
                    ? Map.entry(copy(entry.getKey()), copy(entry.getValue()))
                    : reserialize(value);
        }
        if (Fields.of(type).isEmpty()) {
            return value;
        }
        if (type.isRecord()) {
            return copyRecord(value);
        }
        Object blank = OBJENESIS.newInstance(type);
        // Before its fields are copied, since they may refer back to it.
        copies.put(value, blank);
        for (Field field : Fields.of(type)) {
            field.set(blank, copy(Fields.read(field, value)));
        }
        return blank;
    }

    private static boolean isCopiedByFields(Class<?> type) {
        return !type.isArray() && !type.isHidden() && Fields.areOpen(type);
    }

    private Object copyRecord(Object value) throws IOException, ReflectiveOperationException {
        RecordComponent[] components = value.getClass().getRecordComponents();
        Object[] arguments = new Object[components.length];
        for (int index = 0; index < components.length; index++) {
            Field field = value.getClass().getDeclaredField(components[index].getName());
            field.setAccessible(true);
            arguments[index] = copy(field.get(value));
        }
        Constructor<?> constructor = value.getClass()
                .getDeclaredConstructor(
                        Arrays.stream(components).map(RecordComponent::getType).toArray(Class<?>[]::new));
        constructor.setAccessible(true);
        return constructor.newInstance(arguments);
    }

    private Object reserialize(Object value) throws IOException, ReflectiveOperationException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        Writer writer = new Writer(bytes);
        writer.writeObject(value);
        writer.close();
        return new Reader(bytes.toByteArray(), writer).readObject();
    }

    /** Stands in the serialized bytes for a part that is copied in another way. */
    private record Placeholder(int index) implements Serializable {}

    private static final class Writer extends ObjectOutputStream {
        final List<Object> parts = new ArrayList<>();
        final Map<String, Class<?>> classes = new HashMap<>();

        Writer(ByteArrayOutputStream bytes) throws IOException {
            super(bytes);
            enableReplaceObject(true);
        }

        @Override
        protected void annotateClass(Class<?> type) {
            classes.put(type.getName(), type);
        }

        @Override
        protected Object replaceObject(Object part) {
            if (!survivesSerialization(part)) {
                parts.add(part);
                return new Placeholder(parts.size() - 1);
            }
            return part;
        }

        private static boolean survivesSerialization(Object part) {
            if (isCopiedByFields(part.getClass())) {
                return part instanceof Serializable
                        && Fields.of(part.getClass()).stream()
                                .noneMatch(field -> Modifier.isTransient(field.getModifiers()));
            }
            return part instanceof Serializable
                    || !(part instanceof Optional || part instanceof Path || part instanceof Map.Entry);
        }
    }

    private final class Reader extends ObjectInputStream {
        private final Writer writer;

        Reader(byte[] bytes, Writer writer) throws IOException {
            super(new ByteArrayInputStream(bytes));
            this.writer = writer;
            enableResolveObject(true);
        }

        /** The caller's classes may come from a class loader that this one cannot see. */
        @Override
        protected Class<?> resolveClass(ObjectStreamClass type) {
            return writer.classes.get(type.getName());
        }

        @Override
        protected Object resolveObject(Object part) throws IOException {
            try {
                return part instanceof Placeholder placeholder ? copy(writer.parts.get(placeholder.index())) : part;
            } catch (ReflectiveOperationException cause) {
                throw new IOException(cause);
            }
        }
    }
}
