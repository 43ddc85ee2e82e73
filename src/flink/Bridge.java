import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.connector.source.*;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.execution.SuppressRestartsException;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.FileUtils;

/**
 * The Flink job that carries any Millrace job: Node, out, Flink's shuffle, in, Node. The two subtasks of a slot share
 * one Node process. The bridge passes frames on, and knows nothing of what is in them. slot/pipe.ts describes a frame.
 */
public final class Bridge {
  static final int HEADER_BYTES = 16;
  // The kinds of frame that go to Node, and those that come from it. Any other kind is the slot that a frame is for.
  static final int START = -1, TRIGGER = -2, COMPLETE = -3, ABORTED = -4;
  static final int ANSWER = -5, FAIL = -6, FAIL_FOR_GOOD = -7, END = -8;

  /** The arguments are the job's name, the Node program, and the script's path in the archive. */
  public static void main(String[] args) throws Exception {
    var env = StreamExecutionEnvironment.getExecutionEnvironment();
    var bytes = PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;
    var out = env.fromSource(new Out(), WatermarkStrategy.noWatermarks(), "out", bytes).uid("out");
    var in = out.partitionCustom((Integer slot, int slots) -> slot, (byte[] frame) -> ByteBuffer.wrap(frame).getInt(4))
        .transform("in", Types.VOID, new In(args[1], args[2])).uid("in");
    out.getTransformation().setCoLocationGroupKey("slot");
    in.getTransformation().setCoLocationGroupKey("slot");
    env.executeAsync(args[0]);
  }

  /** One slot's Node process, in one attempt. */
  static final class Node {
    private static final Map<String, Node> ALL = new ConcurrentHashMap<>();
    private static final int QUEUE_BYTES = 4 << 20;
    /** The pipes move to 3 and 4, so that whatever the job prints goes to the TaskManager's standard error. */
    private static final String COMMAND = "exec \"$0\" \"$1\" 3<&0 4>&1 1>&2 0</dev/null";

    private final String key;
    private final Queue<byte[]> frames = new ConcurrentLinkedQueue<>();
    private final Semaphore room = new Semaphore(QUEUE_BYTES);
    /** The checkpoints that wait for Node's answer. */
    private final Map<Long, CompletableFuture<Void>> answers = new ConcurrentHashMap<>();
    private volatile CompletableFuture<Void> available = new CompletableFuture<>();
    private volatile Exception failure;
    private volatile boolean hasEnded;
    private boolean isClosed;
    private Path folder;
    private Process process;
    private Thread reader;

    private Node(String key) {
      this.key = key;
    }

    static Node of(MetricGroup metrics) {
      var scope = metrics.getAllVariables();
      String key = scope.get("<job_id>") + " " + scope.get("<subtask_index>") + " " + scope.get("<task_attempt_num>");
      return ALL.computeIfAbsent(key, Node::new);
    }

    synchronized void start(String program, String script) throws Exception {
      if (isClosed) throw new IOException("The slot is closing.");
      folder = Files.createTempDirectory("millrace-slot-");
      Process tar = inFolder("tar", "-xzof", "-");
      try (InputStream archive = Bridge.class.getResourceAsStream("/app.tgz"); OutputStream to = tar.getOutputStream()) {
        archive.transferTo(to);
      } finally {
        tar.onExit().join();
      }
      if (tar.exitValue() != 0) throw new IOException("The job could not be unpacked in " + folder + ".");
      process = inFolder("sh", "-c", COMMAND, program, script);
      reader = new Thread(() -> read(program), "millrace-pipe");
      reader.setDaemon(true);
      reader.start();
    }

    private Process inFolder(String... command) throws IOException {
      return new ProcessBuilder(command).directory(folder.toFile()).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    }

    private void read(String program) {
      try (var pipe = new DataInputStream(process.getInputStream())) {
        while (!hasEnded) {
          int size = pipe.readInt();
          ByteBuffer frame = ByteBuffer.allocate(padded(size)).putInt(size);
          pipe.readFully(frame.array(), 4, frame.capacity() - 4);
          take(frame, size);
          available.complete(null);
        }
      } catch (EOFException end) {
        int code = process.onExit().join().exitValue();
        failure = code == 126 || code == 127
            ? forGood("A TaskManager cannot run " + program + ". Install Node on each, or give its path as --node.")
            : new IOException("A Node process ended with code " + code + ". See its TaskManager's standard error.");
      } catch (Exception error) {
        failure = error;
      }
      available.complete(null);
    }

    private void take(ByteBuffer frame, int size) throws Exception {
      int kind = frame.getInt(4);
      if (kind >= 0) {
        room.acquire(Math.min(frame.capacity(), QUEUE_BYTES));
        frames.add(frame.array());
      } else if (kind == ANSWER) {
        answer(frame.getLong(8), frame.getLong(8));
      } else if (kind == END) {
        hasEnded = true;
        answer(0, Long.MAX_VALUE);
      } else {
        String message = new String(frame.array(), HEADER_BYTES, size - HEADER_BYTES, StandardCharsets.UTF_8);
        throw kind == FAIL_FOR_GOOD ? forGood(message) : new IOException(message);
      }
    }

    InputStatus poll(ReaderOutput<byte[]> output) throws Exception {
      if (available.isDone()) available = new CompletableFuture<>();
      boolean hadEnded = hasEnded;
      byte[] frame = frames.poll();
      if (frame == null && failure != null) throw failure;
      if (frame == null) return hadEnded ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
      room.release(Math.min(frame.length, QUEUE_BYTES));
      output.collect(frame);
      return InputStatus.MORE_AVAILABLE;
    }

    void write(byte[] frame) {
      try {
        process.getOutputStream().write(frame);
        process.getOutputStream().flush();
      } catch (IOException gone) {
        // The reader reports why, unless the job has ended.
      }
    }

    void tell(int kind, long value) {
      write(ByteBuffer.allocate(HEADER_BYTES).putInt(HEADER_BYTES).putInt(kind).putLong(value).array());
    }

    CompletableFuture<Void> ask(long checkpoint) {
      var answer = new CompletableFuture<Void>();
      answers.put(checkpoint, answer);
      answer(0, hasEnded ? checkpoint : checkpoint - 1);
      tell(TRIGGER, checkpoint);
      return answer;
    }

    /** Also for checkpoints that Flink has given up: it does not interrupt their wait, and later ones queue behind it. */
    void answer(long first, long last) {
      answers.entrySet().removeIf(each -> each.getKey() >= first && each.getKey() <= last && each.getValue().complete(null));
    }

    synchronized void close() throws IOException {
      isClosed = true;
      ALL.remove(key, this);
      // The handle kills without closing the pipes, which would wait for a write that is blocked.
      if (process != null) process.toHandle().destroyForcibly();
      if (process != null) process.onExit().join();
      if (reader != null) reader.interrupt();
      answer(0, Long.MAX_VALUE);
      if (folder != null) FileUtils.deleteDirectoryQuietly(folder.toFile());
    }

    private static int padded(int size) {
      return (size + 7) & ~7;
    }

    private static Exception forGood(String message) {
      return new SuppressRestartsException(new IOException(message));
    }
  }

  /** Gives Node the frames of other slots. In the first slot, it also asks Node's consent to each checkpoint. */
  static final class In extends AbstractStreamOperator<Void> implements OneInputStreamOperator<byte[], Void> {
    private final String program;
    private final String script;
    private transient Node node;
    private transient int slot;

    In(String program, String script) {
      this.program = program;
      this.script = script;
    }

    @Override
    public void open() throws Exception {
      var task = getRuntimeContext().getTaskInfo();
      slot = task.getIndexOfThisSubtask();
      node = Node.of(getMetricGroup());
      node.start(program, script);
      node.tell(START, (long) slot << 32 | task.getNumberOfParallelSubtasks());
    }

    @Override
    public void processElement(StreamRecord<byte[]> record) {
      node.write(record.getValue());
    }

    /** Returns at once. The checkpoint stays pending until Node has answered. */
    @Override
    public OperatorSnapshotFutures snapshotState(long id, long time, CheckpointOptions options, CheckpointStreamFactory streams)
        throws Exception {
      if (slot != 0) return super.snapshotState(id, time, options, streams);
      OperatorSnapshotFutures futures = super.snapshotState(id, time, options, streams);
      CompletableFuture<Void> answer = options.getCheckpointType().isSavepoint()
          ? CompletableFuture.failedFuture(new IOException("Flink holds none of this job's state. Use `millrace savepoint`."))
          : node.ask(id);
      futures.setOperatorStateRawFuture(new FutureTask<>(() -> {
        answer.get();
        return SnapshotResult.empty();
      }));
      return futures;
    }

    @Override
    public void notifyCheckpointComplete(long id) {
      if (slot == 0) node.tell(COMPLETE, id);
    }

    @Override
    public void notifyCheckpointAborted(long id) {
      node.answer(id, id);
      if (slot == 0) node.tell(ABORTED, id);
    }

    @Override
    public void close() throws Exception {
      if (node != null) node.close();
      super.close();
    }
  }

  /** Emits the frames that Node sends to other slots. It has no splits and no state. */
  static final class Out implements Source<byte[], SourceSplit, Void> {
    public SourceReader<byte[], SourceSplit> createReader(SourceReaderContext context) {
      Node node = Node.of(context.metricGroup());
      return new SourceReader<>() {
        public InputStatus pollNext(ReaderOutput<byte[]> output) throws Exception { return node.poll(output); }
        public CompletableFuture<Void> isAvailable() { return node.available; }
        public void close() throws IOException { node.close(); }
        public List<SourceSplit> snapshotState(long id) { return List.of(); }
        public void start() {}
        public void addSplits(List<SourceSplit> splits) {}
        public void notifyNoMoreSplits() {}
      };
    }

    public SplitEnumerator<SourceSplit, Void> createEnumerator(SplitEnumeratorContext<SourceSplit> context) {
      return new SplitEnumerator<>() {
        public Void snapshotState(long id) { return null; }
        public void start() {}
        public void handleSplitRequest(int subtask, String host) {}
        public void addSplitsBack(List<SourceSplit> splits, int subtask) {}
        public void addReader(int subtask) {}
        public void close() {}
      };
    }

    public SplitEnumerator<SourceSplit, Void> restoreEnumerator(SplitEnumeratorContext<SourceSplit> context, Void state) {
      return createEnumerator(context);
    }

    public Boundedness getBoundedness() { return Boundedness.CONTINUOUS_UNBOUNDED; }
    public SimpleVersionedSerializer<SourceSplit> getSplitSerializer() { return new NoBytes<>(); }
    public SimpleVersionedSerializer<Void> getEnumeratorCheckpointSerializer() { return new NoBytes<>(); }
  }

  static final class NoBytes<T> implements SimpleVersionedSerializer<T> {
    public int getVersion() { return 1; }
    public byte[] serialize(T value) { return new byte[0]; }
    public T deserialize(int version, byte[] bytes) { return null; }
  }
}
