package ebbstore.client;

/** How the server folds the numbers of a reducing state. */
public enum Reducer {
    SUM(ebbstore.v1.Reducer.REDUCER_SUM),
    MIN(ebbstore.v1.Reducer.REDUCER_MIN),
    MAX(ebbstore.v1.Reducer.REDUCER_MAX);

    final ebbstore.v1.Reducer message;

    Reducer(ebbstore.v1.Reducer message) {
        this.message = message;
    }
}
