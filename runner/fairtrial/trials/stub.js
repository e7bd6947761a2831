// Stands in for every model provider, on loopback. It saves each request in a folder and refuses
// it, so that a CLI ends at once and runs no tool. It opens no connection of its own.
const fs = require("fs");
const http = require("http");

const [folder, seconds] = process.argv.slice(2);
const MOST_REQUESTS = 20;
const REFUSAL = JSON.stringify({
  type: "error",
  error: { type: "invalid_request_error", code: 400, message: "fairtrial only listens here." },
});
let count = 0;

const server = http.createServer((request, response) => {
  const chunks = [Buffer.from(`${request.url}\n`)];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    const posted = request.method === "POST";
    if (posted && count < MOST_REQUESTS) {
      fs.writeFileSync(`${folder}/${String(count++).padStart(2, "0")}`, Buffer.concat(chunks));
    }
    response.writeHead(posted ? 400 : 404, { "content-type": "application/json" }).end(REFUSAL);
  });
});
server.listen(0, "127.0.0.1", () => {
  fs.writeSync(1, `${server.address().port}\n`);
  fs.closeSync(1);
});
setTimeout(process.exit, seconds * 1000);
