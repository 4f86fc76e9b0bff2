package ebbstore.client;

import ebbstore.v1.TtlConfig;
import ebbstore.v1.Visibility;
import java.time.Duration;

/** When a state's entries expire. The names are those of Flink's class. */
public final class StateTtlConfig {
    /** What gives an entry a new timestamp. */
    public enum UpdateType {
        OnCreateAndWrite(ebbstore.v1.UpdateType.UPDATE_TYPE_ON_CREATE_AND_WRITE),
        OnReadAndWrite(ebbstore.v1.UpdateType.UPDATE_TYPE_ON_READ_AND_WRITE),
        /** Nothing does: the deadline is fixed when the entry is created. */
        OnCreate(ebbstore.v1.UpdateType.UPDATE_TYPE_ON_CREATE);

        private final ebbstore.v1.UpdateType message;

        UpdateType(ebbstore.v1.UpdateType message) {
            this.message = message;
        }
    }

    public enum StateVisibility {
        NeverReturnExpired(Visibility.VISIBILITY_NEVER_RETURN_EXPIRED),
        ReturnExpiredIfNotCleanedUp(Visibility.VISIBILITY_RETURN_EXPIRED_IF_NOT_CLEANED_UP);

        private final Visibility message;

        StateVisibility(Visibility message) {
            this.message = message;
        }
    }

    final TtlConfig message;

    private StateTtlConfig(TtlConfig message) {
        this.message = message;
    }

    public static Builder newBuilder(Duration ttl) {
        return new Builder(ttl);
    }

    public static final class Builder {
        private final TtlConfig.Builder config = TtlConfig.newBuilder();

        private Builder(Duration ttl) {
            config.setTtlMs(Durations.wholeMs("TTL", ttl));
        }

        public Builder setUpdateType(UpdateType updateType) {
            config.setUpdateType(updateType.message);
            return this;
        }

        public Builder updateTtlOnCreateAndWrite() {
            return setUpdateType(UpdateType.OnCreateAndWrite);
        }

        public Builder updateTtlOnReadAndWrite() {
            return setUpdateType(UpdateType.OnReadAndWrite);
        }

        public Builder setStateVisibility(StateVisibility visibility) {
            config.setVisibility(visibility.message);
            return this;
        }

        public Builder neverReturnExpired() {
            return setStateVisibility(StateVisibility.NeverReturnExpired);
        }

        public Builder returnExpiredIfNotCleanedUp() {
            return setStateVisibility(StateVisibility.ReturnExpiredIfNotCleanedUp);
        }

        public Builder disableCleanupInBackground() {
            config.getCleanupBuilder().setDisableBackground(true);
            return this;
        }

        /** Also removes up to this many expired entries on each access to the state. */
        public Builder cleanupIncrementally(int entries) {
            if (entries < 0) {
                throw new IllegalArgumentException("The number of entries to clean up cannot be negative.");
            }
            config.getCleanupBuilder().setIncrementalEntries(entries);
            return this;
        }

        /** The opposite of Flink's {@code cleanupFullSnapshot}, which is the default here. */
        public Builder keepExpiredInSnapshots() {
            config.getCleanupBuilder().setKeepExpiredInSnapshots(true);
            return this;
        }

        public StateTtlConfig build() {
            return new StateTtlConfig(config.build());
        }
    }
}
