import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/**
 * Runs SQL statements, of which the last is an INSERT from one file to another. It prints the milliseconds from that
 * job's submission to its end, so the JVM's start and the planning do not count.
 */
public final class FileJob {
  public static void main(String[] args) throws Exception {
    Configuration c = new Configuration();
    c.setString("parallelism.default", args[0]);
    c.setString("execution.checkpointing.interval", "1s");
    c.setString("pipeline.object-reuse", "true");
    Bench.bindToLoopback(c);
    Sql.configure(c, "two-phase", false);
    TableEnvironment tables = TableEnvironment.create(c);
    for (int i = 1; i < args.length - 1; i++) tables.executeSql(args[i]);
    TableResult job = tables.executeSql(args[args.length - 1]);
    long startedAt = System.nanoTime();
    job.getJobClient().get().getJobExecutionResult().get();
    System.out.println((System.nanoTime() - startedAt) / 1_000_000);
    System.exit(0);
  }
}
