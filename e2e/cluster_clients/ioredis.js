// Writes through the cluster client of ioredis. writers.py describes the output.
const { setTimeout: sleep } = require("node:timers/promises");
const { Cluster } = require("ioredis");

const { HOST: host, PORT: port, USERNAME: username, PASSWORD: password, CA: ca, PREFIX: prefix } = process.env;
const cluster = new Cluster([{ host, port }], {
  // By default, ioredis has no timeout for a command, and does not refresh its slot map at intervals.
  slotsRefreshInterval: 5000,
  redisOptions: { commandTimeout: 3000, username, password, tls: ca ? { ca } : undefined },
  // By default ioredis connects to the Service's address, which is not in the certificate.
  ...(ca && { dnsLookup: (name, done) => done(null, name) }),
});
cluster.on("error", (error) => console.error(error.message));

async function isConfirmed(key) {
  try {
    const replies = await cluster.pipeline().set(key, 1, "XX").wait(1, 1000).exists(key).exec();
    const [, replicas, exists] = replies.map(([error, value]) => {
      if (error) throw error;
      return value;
    });
    return replicas >= 1 && exists === 1;
  } catch (error) {
    console.error(`WAIT: ${error.message}`);
    return false;
  }
}

(async () => {
  for (let number = 0; ; number++) {
    try {
      await cluster.set(prefix + number, 1);
      console.log(`${number} ${await isConfirmed(prefix + number)}`);
    } catch (error) {
      console.error(`SET: ${error.message}`);
    }
    await sleep(20);
  }
})();
