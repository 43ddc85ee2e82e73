import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;
import java.util.function.ToLongFunction;
import org.apache.flink.api.connector.source.*;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.MappingIterator;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectReader;

/**
 * A bounded, checkpointed source whose input is cut into numbered blocks. Reader s of P takes
 * blocks s, s + P, s + 2P, ... so that all readers move through event time together.
 */
final class StripedSource<T> implements Source<T, StripedSource.Cursor, StripedSource.Cursor> {
  /** System.nanoTime() at the first block read by any reader; 0 before that. */
  static final AtomicLong FIRST_EVENT_NANOS = new AtomicLong();

  /** Lines read from files by all readers. */
  static final AtomicLong LINES_READ = new AtomicLong();

  interface Generator<T> extends IntFunction<T>, Serializable {}

  interface Clock<T> extends ToLongFunction<T>, Serializable {}

  interface Blocks<T> extends Serializable {
    /** Emits one block, or returns false when the block lies past the end of the input. */
    boolean emit(long block, SourceOutput<T> out) throws IOException;

    default void close() throws IOException {}
  }

  record Cursor(long block) implements SourceSplit {
    @Override public String splitId() { return Long.toString(block); }
  }

  private final Blocks<T> blocks;

  StripedSource(Blocks<T> blocks) {
    this.blocks = blocks;
  }

  /** Events first, first + stride, first + 2 * stride, ... below end. */
  static <T> StripedSource<T> generated(
      int first, int stride, int end, Generator<T> generator, Clock<T> clock) {
    long span = 128L * stride;
    return new StripedSource<>((block, out) -> {
      long from = first + block * span;
      long to = Math.min(end, from + span);
      for (long i = from; i < to; i += stride) {
        T event = generator.apply((int) i);
        out.collect(event, clock.applyAsLong(event));
      }
      return from < end;
    });
  }

  static StripedSource<Events.View> jsonLines(String path) {
    return new StripedSource<>(new JsonBlocks(path));
  }

  /** A line belongs to the block holding its first byte. Jackson parses straight from bytes. */
  private static final class JsonBlocks implements Blocks<Events.View> {
    private static final int SIZE = 1 << 16;
    private static final int LONGEST_LINE = 1 << 10;

    private final String path;
    private transient RandomAccessFile file;
    private transient ObjectReader parser;
    private transient byte[] bytes;

    JsonBlocks(String path) {
      this.path = path;
    }

    @Override
    public boolean emit(long block, SourceOutput<Events.View> out) throws IOException {
      if (file == null) {
        file = new RandomAccessFile(path, "r");
        parser = new ObjectMapper().readerFor(Events.View.class);
        bytes = new byte[SIZE + LONGEST_LINE];
      }
      // Start one byte early to see whether a line begins exactly on the block boundary.
      int lead = block == 0 ? 0 : 1;
      long position = block * SIZE - lead;
      int length = (int) Math.max(0, Math.min(bytes.length, file.length() - position));
      if (length <= lead) return false;
      file.seek(position);
      file.readFully(bytes, 0, length);
      int from = block == 0 ? 0 : afterNewline(0, length);
      int to = afterNewline(lead + SIZE - 1, length);
      MappingIterator<Events.View> views = parser.readValues(bytes, from, to - from);
      int lines = 0;
      for (; views.hasNextValue(); lines++) {
        Events.View view = views.nextValue();
        out.collect(view, view.ts);
      }
      views.close();
      LINES_READ.addAndGet(lines);
      return true;
    }

    private int afterNewline(int at, int length) {
      while (at < length && bytes[at] != '\n') at++;
      return Math.min(at + 1, length);
    }

    @Override
    public void close() throws IOException {
      if (file != null) file.close();
    }
  }

  @Override
  public SourceReader<T, Cursor> createReader(SourceReaderContext context) {
    int readers = context.currentParallelism();
    return new SourceReader<>() {
      private long next = context.getIndexOfSubtask();

      @Override
      public InputStatus pollNext(ReaderOutput<T> out) throws IOException {
        if (next < readers) FIRST_EVENT_NANOS.compareAndSet(0, System.nanoTime());
        if (!blocks.emit(next, out)) return InputStatus.END_OF_INPUT;
        next += readers;
        return InputStatus.MORE_AVAILABLE;
      }

      @Override public List<Cursor> snapshotState(long id) { return List.of(new Cursor(next)); }
      @Override public void addSplits(List<Cursor> restored) { next = restored.get(0).block(); }
      @Override public CompletableFuture<Void> isAvailable() { return CompletableFuture.completedFuture(null); }
      @Override public void start() {}
      @Override public void notifyNoMoreSplits() {}
      @Override public void close() throws IOException { blocks.close(); }
    };
  }

  /** Readers work out their own blocks, so the enumerator has nothing to hand out. */
  @Override
  public SplitEnumerator<Cursor, Cursor> createEnumerator(SplitEnumeratorContext<Cursor> context) {
    return new SplitEnumerator<>() {
      @Override public Cursor snapshotState(long id) { return new Cursor(0); }
      @Override public void start() {}
      @Override public void handleSplitRequest(int subtask, String host) {}
      @Override public void addSplitsBack(List<Cursor> splits, int subtask) {}
      @Override public void addReader(int subtask) {}
      @Override public void close() {}
    };
  }

  @Override
  public SplitEnumerator<Cursor, Cursor> restoreEnumerator(
      SplitEnumeratorContext<Cursor> context, Cursor state) {
    return createEnumerator(context);
  }

  @Override
  public SimpleVersionedSerializer<Cursor> getSplitSerializer() {
    return new SimpleVersionedSerializer<>() {
      @Override public int getVersion() { return 1; }
      @Override public byte[] serialize(Cursor c) { return ByteBuffer.allocate(8).putLong(c.block()).array(); }
      @Override public Cursor deserialize(int version, byte[] b) { return new Cursor(ByteBuffer.wrap(b).getLong()); }
    };
  }

  @Override public SimpleVersionedSerializer<Cursor> getEnumeratorCheckpointSerializer() { return getSplitSerializer(); }
  @Override public Boundedness getBoundedness() { return Boundedness.BOUNDED; }
}
