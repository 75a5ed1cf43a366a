// Usage: node stompit_scenarios.js SCENARIO HOST PORT LOGIN PASSWORD
const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const { once } = require("node:events");
const { PassThrough } = require("node:stream");
const { buffer } = require("node:stream/consumers");
const { promisify } = require("node:util");
const stompit = require("stompit");

const [name, host, port, login, passcode] = process.argv.slice(2);
const queue = `/queue/${randomUUID()}`;
const topic = `/topic/${randomUUID()}`;

async function join(headers = {}) {
  const connectHeaders = { host: "/", login, passcode, ...headers };
  const client = await promisify(stompit.connect)({ host, port: Number(port), connectHeaders });
  const call = (command, headers, body) =>
    new Promise((onReceipt) => client.sendFrame(command, headers, { onReceipt }).end(body));
  return {
    client,
    call,
    send: (destination, body, headers) =>
      call("SEND", { destination, persistent: "true", ...headers }, body),
    answer: (command, message, headers) => call(command, { id: message.ack, ...headers }),
    leave: promisify(client.disconnect.bind(client)),
    async subscribe(destination, headers = {}) {
      const inbox = new PassThrough({ objectMode: true, highWaterMark: 10_000 });
      const messages = inbox[Symbol.asyncIterator]();
      const id = headers.id ?? randomUUID();
      client.setImplicitSubscription(id, "client", async (error, message) => {
        if (!error) inbox.write({ ...message.headers, body: await buffer(message) });
      });
      await call("SUBSCRIBE", { destination, id, ...headers });
      const take = async () => (await messages.next()).value;
      const texts = async (count) => {
        const found = [];
        while (found.length < count) found.push(String((await take()).body));
        return found;
      };
      return { take, texts };
    },
  };
}

// What a new consumer gets, up to a marker that is sent last.
async function left() {
  const peer = await join();
  await peer.send(queue, "end");
  const inbox = await peer.subscribe(queue);
  const found = [];
  for (let text; (text = (await inbox.texts(1))[0]) !== "end"; ) found.push(text);
  return found;
}

async function holding(ack, ...texts) {
  const peer = await join();
  for (const text of texts) await peer.send(queue, text);
  const inbox = await peer.subscribe(queue, { ack });
  const messages = [];
  for (const _ of texts) messages.push(await inbox.take());
  return [peer, messages];
}

const scenarios = {
  async bodyAndHeaders() {
    const peer = await join();
    const body = Buffer.from([...Array(256).keys()]);
    const headers = { "correlation-id": "c-1", type: "order", priority: "7", note: "a:b\\c\nd" };
    await peer.send(queue, body, { ...headers, "content-length": body.length });
    const message = await (await peer.subscribe(queue)).take();
    assert.deepEqual(message.body, body);
    for (const name in headers) assert.equal(message[name], headers[name]);
    assert.equal(message.destination, queue);
  },

  async pipelinedOrder() {
    const peer = await join();
    const sent = Array.from({ length: 200 }, (_, number) => String(number));
    await Promise.all(sent.map((text) => peer.send(queue, text)));
    assert.deepEqual(await (await peer.subscribe(queue)).texts(200), sent);
  },

  async cumulativeAck() {
    const [peer, messages] = await holding("client", "a", "b", "c");
    await peer.answer("ACK", messages[1]);
    await peer.leave();
    assert.deepEqual(await left(), ["c"]);
  },

  async individualAck() {
    const [peer, messages] = await holding("client-individual", "a", "b", "c");
    await peer.answer("ACK", messages[1]);
    await peer.leave();
    assert.deepEqual(await left(), ["a", "c"]);
  },

  async redeliveryAfterALostConnection() {
    const [peer] = await holding("client", "a");
    peer.client.on("error", () => {}).destroy();
    assert.equal((await (await (await join()).subscribe(queue)).take()).redelivered, "true");
  },

  async nackForGood() {
    const [peer, messages] = await holding("client-individual", "a", "b");
    await peer.answer("NACK", messages[0], { requeue: "false" });
    await peer.leave();
    assert.deepEqual(await left(), ["b"]);
  },

  async transactions() {
    const [peer, messages] = await holding("client-individual", "a", "b");
    await peer.call("BEGIN", { transaction: "kept" });
    await peer.answer("ACK", messages[0], { transaction: "kept" });
    await peer.send(queue, "committed", { transaction: "kept" });
    await peer.call("BEGIN", { transaction: "dropped" });
    await peer.answer("ACK", messages[1], { transaction: "dropped" });
    await peer.send(queue, "aborted", { transaction: "dropped" });
    await peer.call("ABORT", { transaction: "dropped" });
    await peer.call("COMMIT", { transaction: "kept" });
    await peer.leave();
    assert.deepEqual(await left(), ["b", "committed"]);
  },

  async prefetch() {
    const peer = await join();
    for (const text of ["a", "b"]) await peer.send(queue, text);
    const slow = await peer.subscribe(queue, { ack: "client", "activemq.prefetchSize": 1 });
    assert.deepEqual(await slow.texts(1), ["a"]);
    assert.deepEqual(await left(), ["b"]);
  },

  async topicWithSelector() {
    const peer = await join();
    const all = await peer.subscribe(topic);
    const red = await peer.subscribe(topic, { selector: "color = 'red'" });
    for (const color of ["blue", "red"]) await peer.send(topic, color, { color });
    assert.deepEqual([await all.texts(2), await red.texts(1)], [["blue", "red"], ["red"]]);
  },

  async durableSubscription() {
    const identity = { "client-id": randomUUID() };
    const durable = { id: "audit", "activemq.subscriptionName": "audit" };
    const first = await join(identity);
    await first.subscribe(topic, durable);
    await first.leave();
    await (await join()).send(topic, "kept");
    assert.deepEqual(await (await (await join(identity)).subscribe(topic, durable)).texts(1), ["kept"]);
  },

  async browsing() {
    const peer = await join();
    for (const text of ["a", "b"]) await peer.send(queue, text);
    const browser = await peer.subscribe(queue, { browser: "true" });
    assert.deepEqual(await browser.texts(2), ["a", "b"]);
    assert.equal((await browser.take()).browser, "end");
    assert.deepEqual(await left(), ["a", "b"]);
  },

  async requestAndReply() {
    const [requester, responder] = [await join(), await join()];
    const replies = await requester.subscribe("/temp-queue/replies");
    await requester.send(queue, "ping", { "reply-to": "/temp-queue/replies" });
    const request = await (await responder.subscribe(queue)).take();
    await responder.send(request["reply-to"], "pong");
    assert.deepEqual(await replies.texts(1), ["pong"]);
  },

  async heartBeats() {
    const peer = await join({ "heart-beat": "0,500" });
    const [beat] = await once(peer.client.getTransportSocket(), "data");
    assert.equal(String(beat), "\n");
  },

  async errorFrame() {
    const peer = await join();
    peer.call("COMMIT", { transaction: "unknown" });
    const [error] = await once(peer.client, "error");
    assert.match(error.message, /transaction/);
  },
};

scenarios[name]().then(() => {
  console.log("passed");
  process.exit();
});
