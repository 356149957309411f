// Writes through the Sentinel client of ioredis. writers.py describes the output.
const { setTimeout: sleep } = require("node:timers/promises");
const Redis = require("ioredis");

const { SENTINEL_HOST: host, PASSWORD: password, PREFIX: prefix } = process.env;
const primary = new Redis({ sentinels: [{ host, port: 26379 }], name: "mymaster", password, sentinelPassword: password });
primary.on("error", console.error);

(async () => {
  for (let number = 0; ; number++) {
    const key = prefix + number;
    try {
      const [, replicas, exists] = await Promise.all([primary.set(key, 1), primary.wait(1, 1000), primary.exists(key)]);
      console.log(`${number} ${replicas >= 1 && exists === 1}`);
    } catch (error) {
      console.error(error.message);
    }
    await sleep(20);
  }
})();
