import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.api.connector.sink2.WriterInitContext;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Runs one workload on a session cluster. Submitted by bench/cluster/runs.ts, with the workload, events and a folder. */
public final class OnCluster {
  public static void main(String[] args) throws Exception {
    StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment();
    Workloads jobs = new Workloads(env, Integer.parseInt(args[1]));
    DataStream<Integer> digests = switch (args[0]) {
      case "keyed-count" -> jobs.keyedCount();
      case "tumbling" -> jobs.tumbling();
      case "session" -> jobs.session();
      default -> throw new IllegalArgumentException("unknown workload " + args[0]);
    };
    digests.sinkTo(new TotalsSink(args[2]));
    env.executeAsync(args[0]);
  }

  /** Each writer leaves one file, as `readTotals` in bench/harness.ts reads them. */
  record TotalsSink(String folder) implements Sink<Integer> {
    @Override
    public SinkWriter<Integer> createWriter(WriterInitContext context) {
      Path file = Path.of(folder, context.getTaskInfo().getIndexOfThisSubtask() + ".json");
      return new SinkWriter<>() {
        private long results;
        private int checksum;

        @Override
        public void write(Integer digest, Context ignored) {
          results++;
          checksum += digest;
        }

        @Override
        public void flush(boolean endOfInput) throws IOException {
          if (!endOfInput) return;
          long startedAt = System.currentTimeMillis() - (System.nanoTime() - StripedSource.FIRST_EVENT_NANOS.get()) / 1_000_000;
          Files.writeString(file, "{\"results\":" + results + ",\"checksum\":" + checksum + ",\"startedAt\":" + startedAt + "}");
        }

        @Override
        public void close() {}
      };
    }
  }
}
