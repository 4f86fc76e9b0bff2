package ebbstore.client;

import ebbstore.v1.NumberType;
import ebbstore.v1.ReducingKind;

/** How the server folds the numbers of a reducing state. */
public enum Reducer {
    SUM(ebbstore.v1.Reducer.REDUCER_SUM),
    MIN(ebbstore.v1.Reducer.REDUCER_MIN),
    MAX(ebbstore.v1.Reducer.REDUCER_MAX);

    private final ebbstore.v1.Reducer message;

    Reducer(ebbstore.v1.Reducer message) {
        this.message = message;
    }

    ReducingKind of(NumberType type) {
        return ReducingKind.newBuilder().setReducer(message).setNumberType(type).build();
    }
}
