import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;

/** A keyed process function that keeps one value of type V for each key. */
abstract class WithValue<K, I, O, V> extends KeyedProcessFunction<K, I, O> {
  private final Class<V> type;
  transient ValueState<V> state;

  WithValue(Class<V> type) {
    this.type = type;
  }

  @Override
  public void open(OpenContext context) {
    state = getRuntimeContext().getState(new ValueStateDescriptor<>("value", type));
  }
}
