import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;

/** Writes through the Sentinel client of Lettuce. writers.py describes the output. */
public class LettuceWriter {
  public static void main(String[] arguments) throws InterruptedException {
    String password = System.getenv("PASSWORD");
    RedisURI sentinel = RedisURI.builder().withHost(System.getenv("SENTINEL_HOST")).withPort(26379).withPassword(password).build();
    RedisURI uri = RedisURI.builder().withSentinel(sentinel).withSentinelMasterId("mymaster").withPassword(password).build();
    var primary = RedisClient.create(uri).connect().sync();
    for (int number = 0; ; number++) {
      String key = System.getenv("PREFIX") + number;
      try {
        primary.set(key, "1");
        System.out.println(number + " " + (primary.waitForReplication(1, 1000) >= 1 && primary.exists(key) == 1));
      } catch (RedisException error) {
        System.err.println(error);
      }
      Thread.sleep(20);
    }
  }
}
