import java.time.Duration;

/** How a workload is stretched, as in bench/shape.ts. The factors are system properties, so they are constants. */
final class Shape {
  private static final double KEY_FACTOR = Double.parseDouble(System.getProperty("shape.keyFactor", "1"));
  static final int TIME_FACTOR = Integer.getInteger("shape.timeFactor", 1);

  static int keys(int usual) {
    return (int) Math.max(1, Math.round(usual * KEY_FACTOR / 100)) * 100;
  }

  static long spanMs(long usualMs) {
    return usualMs * TIME_FACTOR;
  }

  static Duration span(long usualMs) {
    return Duration.ofMillis(spanMs(usualMs));
  }
}
