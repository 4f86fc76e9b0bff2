package ebbstore.bench;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;

/** A workload's random keys. They are drawn ahead, so that drawing costs a turn nothing. */
final class Keys {
    private static final int DRAWS = 1 << 22;
    private static final double ZIPF_EXPONENT = 0.99;

    final int count;
    private final int[] draws;
    private final AtomicInteger taken = new AtomicInteger();

    Keys(int count, String workload) {
        this.count = count;
        IntSupplier draw = switch (workload) {
            case "uniform" -> () -> ThreadLocalRandom.current().nextInt(count);
            case "zipf" -> zipf(count);
            default -> throw new IllegalArgumentException("The workload is uniform or zipf, not " + workload + ".");
        };
        draws = IntStream.generate(draw).limit(DRAWS).toArray();
    }

    static String at(int index) {
        return "user-" + index;
    }

    List<String> next(int size) {
        int start = taken.getAndAdd(size);
        List<String> keys = new ArrayList<>(size);
        for (int index = 0; index < size; index++) {
            keys.add(at(draws[Math.floorMod(start + index, DRAWS)]));
        }
        return keys;
    }

    private static IntSupplier zipf(int count) {
        double[] cumulative = new double[count];
        double total = 0;
        for (int rank = 0; rank < count; rank++) {
            total += Math.pow(rank + 1, -ZIPF_EXPONENT);
            cumulative[rank] = total;
        }
        return () -> {
            int found =
                    Arrays.binarySearch(cumulative, ThreadLocalRandom.current().nextDouble(cumulative[count - 1]));
            return found < 0 ? -found - 1 : found;
        };
    }
}
