import java.util.Set;
import redis.clients.jedis.Jedis;
import redis.clients.jedis.JedisSentinelPool;
import redis.clients.jedis.exceptions.JedisException;

/** Writes through JedisSentinelPool, which learns of a failover only from +switch-master. See writers.py. */
public class JedisWriter {
  public static void main(String[] arguments) throws InterruptedException {
    String password = System.getenv("PASSWORD");
    var pool = new JedisSentinelPool("mymaster", Set.of(System.getenv("SENTINEL_HOST") + ":26379"), password, password);
    for (int number = 0; ; number++) {
      String key = System.getenv("PREFIX") + number;
      try (Jedis primary = pool.getResource()) {
        primary.set(key, "1");
        System.out.println(number + " " + (primary.waitReplicas(1, 1000) >= 1 && primary.exists(key)));
      } catch (JedisException error) {
        System.err.println(error);
      }
      Thread.sleep(20);
    }
  }
}
