package ebbstore.flink;

import ebbstore.client.ClosedWindow;
import ebbstore.client.Codecs;
import ebbstore.client.DueEvents;
import ebbstore.client.EbbClient;
import ebbstore.client.Event;
import ebbstore.client.EventTimeSessionWindows;
import ebbstore.client.KeyContext;
import ebbstore.client.ListStateDescriptor;
import ebbstore.client.Outcome;
import ebbstore.client.Owner;
import ebbstore.client.Reducer;
import ebbstore.client.ReducingStateDescriptor;
import ebbstore.client.SlidingEventTimeWindows;
import ebbstore.client.TumblingEventTimeWindows;
import ebbstore.client.WindowAssigner;
import ebbstore.client.WindowedAggregatingStateDescriptor;
import ebbstore.client.WindowedListStateDescriptor;
import ebbstore.flink.WindowCase.Click;
import ebbstore.flink.WindowCase.Effect;
import ebbstore.flink.WindowCase.Element;
import ebbstore.flink.WindowCase.Firing;
import ebbstore.flink.WindowCase.Watermark;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;

/** Windows on a real server. After each element it takes all events that are due. */
final class EbbWindows {
    private final WindowedAggregatingStateDescriptor<Long, Long> sum;
    private final WindowedListStateDescriptor<Long> list;
    private final boolean isList;
    private final Owner owner;

    private EbbWindows(EbbClient client, WindowCase windows) {
        WindowAssigner assigner = switch (windows.type()) {
            case TUMBLING -> TumblingEventTimeWindows.of(windows.size(), windows.offset());
            case HOPPING -> SlidingEventTimeWindows.of(windows.size(), windows.slide(), windows.offset());
            case SESSION -> EventTimeSessionWindows.withGap(windows.size());
        };
        Duration lateness = Duration.ofMillis(windows.latenessMs());
        sum = ReducingStateDescriptor.ofLongs("sum", Reducer.SUM)
                .window(assigner)
                .allowedLateness(lateness);
        list = new ListStateDescriptor<>("list", Codecs.int64())
                .window(assigner)
                .allowedLateness(lateness);
        isList = windows.isList();
        owner = client.own(UUID.randomUUID().toString(), isList ? list : sum).join();
    }

    static List<Effect> run(EbbClient client, WindowCase windows, List<Element> elements) {
        EbbWindows side = new EbbWindows(client, windows);
        try (Owner owner = side.owner) {
            List<Effect> effects = new ArrayList<>();
            for (Element element : elements) {
                effects.add(side.take(element));
                if (effects.size() % 50 == 0) {
                    owner.commit().join();
                }
            }
            owner.commit().join();
            return effects;
        }
    }

    private Effect take(Element element) {
        CompletableFuture<Boolean> isDropped = element instanceof Click click
                ? add(click).thenApply(Outcome.LATE::equals)
                : owner.advanceWatermark(((Watermark) element).timeMs()).thenApply(clocks -> false);
        List<Event> events = new ArrayList<>();
        DueEvents due;
        do {
            due = owner.pollEvents().join();
            events.addAll(due.events());
            owner.ackEvents(due.events());
        } while (due.more());
        return Effect.of(events.stream().map(this::firingOf), isDropped.join());
    }

    private CompletableFuture<Outcome> add(Click click) {
        KeyContext key = owner.key(click.key()).at(click.timeMs());
        return isList ? key.state(list).add(click.number()) : key.state(sum).add(click.number());
    }

    private Firing firingOf(Event event) {
        ClosedWindow window = ((Event.Window) event).window();
        List<Long> content =
                window.as(list).orElseGet(() -> List.of(window.as(sum).orElseThrow()));
        return new Firing(
                event.key().toString(),
                window.bounds().startMs(),
                window.bounds().endMs(),
                content,
                window.isLate());
    }
}
