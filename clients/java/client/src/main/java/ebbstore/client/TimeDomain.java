package ebbstore.client;

/** Which clock stamps entries, or makes a timer due. */
public enum TimeDomain {
    PROCESSING_TIME(ebbstore.v1.TimeDomain.TIME_DOMAIN_PROCESSING),
    EVENT_TIME(ebbstore.v1.TimeDomain.TIME_DOMAIN_EVENT);

    final ebbstore.v1.TimeDomain message;

    TimeDomain(ebbstore.v1.TimeDomain message) {
        this.message = message;
    }

    static TimeDomain of(ebbstore.v1.TimeDomain message) {
        return message == EVENT_TIME.message ? EVENT_TIME : PROCESSING_TIME;
    }
}
