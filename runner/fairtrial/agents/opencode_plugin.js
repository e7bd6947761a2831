// Prints what OpenCode's own stream leaves out: sub-agents, retries, and what it has loaded.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const ours = (name) => fileURLToPath(new URL(`../${name}`, import.meta.url));
const asked = JSON.parse(readFileSync(ours("fairtrial.json"), "utf8"));
const print = (type, fields) =>
  process.stdout.write(`${JSON.stringify({ type: `fairtrial.${type}`, ...fields })}\n`);
const beingStopped = () => new Promise(() => {});

export const Fairtrial = async ({ client, directory }) => {
  const subagents = new Set();
  const models = new Map();
  const started = new Set();
  let plugins = [];
  let turns = 0;
  let lacksEffort = false;
  let surveyed;

  const workspace = (step) => spawnSync("sh", [ours("start.sh"), step], { cwd: directory });

  async function survey(model) {
    for (const plugin of plugins.filter((each) => each.startsWith("file:"))) {
      await import(plugin).catch((error) => print("plugin", { plugin, error: `${error}` }));
    }
    workspace("--put-back");
    const skills = await client._client.get({ url: "/skill" });
    print("loaded", {
      skills: skills.data?.filter((each) => each.description).map((each) => each.name),
      servers: (await client.mcp.status()).data,
    });
    const efforts = Object.keys(model.variants ?? {});
    lacksEffort = Boolean(asked.effort) && !efforts.includes(asked.effort);
    if (lacksEffort) print("unknown-effort", { efforts });
  }

  function printPart(part) {
    if (part.type === "step-start") turns += 1;
    if (part.type === "tool") {
      // A running call is announced again with each piece of its output.
      const { status } = part.state;
      if (status === "pending" || (status === "running" && started.has(part.id))) return;
      started.add(part.id);
    } else if (!part.type.startsWith("step-") && !part.time?.end) {
      return;
    }
    if (models.has(part.messageID)) {
      print("part", { part, model: models.get(part.messageID), subagent: subagents.has(part.sessionID) });
    }
  }

  return {
    async config(config) {
      plugins = (config.plugin ?? []).map((each) => [each].flat()[0]);
    },
    async "chat.params"({ model }) {
      await (surveyed ??= survey(model).catch((error) => console.error(error)));
      if (lacksEffort) await beingStopped();
      if (asked.turns && turns >= asked.turns) {
        print("capped", {});
        await beingStopped();
      }
    },
    async event({ event: { type, properties } }) {
      const { info, part, status } = properties;
      if (type === "session.created" && info.parentID) subagents.add(info.id);
      if (type === "message.updated" && info.role === "assistant") models.set(info.id, info.modelID);
      if (type === "message.part.updated") printPart(part);
      if (type === "session.status" && status.type === "retry") {
        print("retry", { message: status.message, milliseconds: status.next - Date.now() });
      }
      if (type === "session.idle" && !subagents.has(properties.sessionID)) {
        workspace("--done");
        print("idle", {});
      }
    },
  };
};
