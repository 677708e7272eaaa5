// The whole job: what it would take, its command, and how it is going.
import { app, command, get, latest, on } from "./api.js";
import { $, $$, bars, button, commandBox, counted, draw, h, notice, sentence, toast } from "./dom.js";
import { RECIPES, isSaving } from "./plan.js";
import { gallery, showWork } from "./variants.js";

const KINDS = { live: "live dataset", export: "export" };
// What the user has chosen. The server suggests the rest.
const choice = {};
let outlook = null;
// The edit whose costs were asked for, so that a failure isn't tried again and again.
let measured = null;

const isRunning = () => ["running", "stopping"].includes(app.status.job?.state);
const measure = () => command("trial", { kind: "costs" });

const refresh = latest(async () => {
  if (app.step !== "run") return;
  const { edit } = app.status;
  outlook = { ...(await get(`outlook?${new URLSearchParams(choice)}`)), edit };
  if (choice.folder === undefined) $("#folder").value = outlook.folder;
  render();
});

function summary() {
  const { recipe, prompts, photos, source, editor } = app.status.plan;
  const some = prompts.slice(0, 3).map((one) => `“${one}”`);
  if (prompts.length > 3) some.push(`${prompts.length - 3} more`);
  if (photos.length) some.push(counted(photos.length, "photo"));
  const what = RECIPES[recipe][0] + (source ? ` (${source})` : "");
  const hasPrompts = RECIPES[recipe].length > 1;
  const edit = hasPrompts ? `${what}: ${some.join(", ") || "a varied list"}` : what;
  const painter = hasPrompts || recipe === "typed" ? ` · editor ${editor}` : "";
  const size = counted(app.about.episodes.length, "episode");
  const actions = app.about.has_actions ? "" : " without actions, so no policy can train on the result";
  return `${edit}${painter} · ${size}${actions} · ${gallery.vetoes.size} ${gallery.vetoes.size === 1 ? "veto" : "vetoes"}`;
}

function render() {
  if (app.step !== "run") return;
  showJob();
  $("#outlook").hidden = isRunning();
  // Nothing starts while the page still shows an earlier edit.
  $("#start").disabled ||= outlook?.edit !== app.status.edit || isSaving();
  if (outlook?.edit !== app.status.edit || isSaving()) return;
  const { trial, edit, job } = app.status;
  const { costs, kind, problem, free } = outlook;
  const ended = trial.kind === "costs" && trial.edit === edit && ["failed", "stopped"].includes(trial.state);
  if (!costs && !problem && !ended && measured !== edit && trial.state !== "running" && !isRunning()) {
    measured = edit;
    measure();
  }
  $("#outlook-title").textContent = job ? "Start another job" : "Run the whole job";
  $("#summary").textContent = summary();
  for (const input of $$("#kinds input")) {
    input.checked = input.value === (choice.kind ?? kind);
    const cost = costs?.[input.value];
    const unknown = ended || problem ? "unmeasured" : "measuring…";
    const figures = { Time: cost?.time, Disk: cost?.disk, "In the cache": cost?.cache };
    draw($("dl", input.parentElement), [cost, unknown], () =>
      Object.entries(figures).map(([name, one]) =>
        h("div", {}, h("dt", {}, name), h(one ? "dd" : "dd.none", {}, one ? `≈ ${one}` : unknown)),
      ),
    );
  }
  draw($("#basis"), [costs?.basis, ended, trial.state === "running"], () => [
    costs?.basis,
    (costs || ended) && trial.state !== "running" && button("Measure again", measure, ".link"),
  ]);
  showWork($("#costs-work"), (one) => one.kind === "costs");
  const full = costs && free && ["disk", "cache"].find((one) => costs[kind].bytes[one] > free[one]);
  const warning = full && `The ${full === "disk" ? "folder" : "cache"}'s disk has only ${(free[full] / 1e9).toFixed(1)} GB free. Make room, or the job will stop when it is full.`;
  Object.assign($("#problem"), { textContent: problem ?? warning, hidden: !problem && !warning });
  $("#start").disabled = Boolean(problem) || !(costs || ended);
  draw($("#command"), outlook.command, () => outlook.command && commandBox("The same job, without this page", outlook.command));
}

function outcome({ kind, metrics }) {
  const share = `${Math.round(100 * metrics[`${kind}/imagined`])}%`;
  const made =
    kind === "live"
      ? `${counted(metrics["live/looks"], "look")} in ${counted(metrics["live/episodes"], "episode")}, for ${share} of the samples.`
      : `${counted(metrics["export/episodes"], "episode")}, with ${share} of the frames imagined.`;
  const left = metrics["edits/rejected"];
  return `It holds ${made}${left ? ` Rejected or vetoed: ${counted(left, "edit")}.` : ""}`;
}

function headline(job) {
  const resume = (text) => button(text, () => command("job/resume"), ".primary");
  const kept = "What it has finished is kept.";
  const name = KINDS[job.kind];
  return {
    running: () => notice("busy", `Writing the ${name}.`, "It goes on if you close this page, or end the studio.", button("Stop", () => command("job/stop"))),
    stopping: () => notice("busy", "Stopping the job.", kept),
    stopped: () => notice("warn", "You stopped the job.", kept, resume("Resume")),
    interrupted: () => notice("warn", "The job was interrupted,", `as by a restart or a lack of memory. ${kept}`, resume("Resume")),
    failed: () => notice("bad", "The job failed.", sentence(job.error), resume("Try again")),
    finished: () => notice("good", `The ${name} is ready.`, outcome(job)),
  }[job.state]();
}

function outdated(job) {
  if (!job.outdated.length) return null;
  const title = `Your ${job.outdated.join(" and ")} have changed since this job started.`;
  if (job.kind === "live" && !job.outdated.includes("marks")) {
    if (job.state !== "finished") return notice("warn", title, "They apply when it is resumed, or once you apply them at its end.");
    return notice("warn", title, "A live dataset takes new vetoes without being built again.", button("Apply them", () => command("job/resume")));
  }
  return notice("warn", title, `To have the changes hold, ${isRunning() ? "stop it, and " : ""}start another job.`);
}

function showJob() {
  const { job } = app.status;
  $("#job").hidden = !job;
  if (!job) return;
  draw($("#job"), [job.state, job.pid, job.outdated], () => [
    headline(job),
    outdated(job),
    isRunning() && h("div.meters"),
    h("p.folder", {}, h("span.hint", {}, "Folder "), h("code", {}, job.folder)),
    job.metrics && app.about.has_actions && commandBox("To train on it with LeRobot", job.train),
    job.metrics && job.kind === "live" && commandBox("To watch every look that it holds", job.review),
    commandBox(job.state === "finished" ? "The command that made it" : "The same job, without this page", job.command),
    job.picture && h("details", {}, h("summary", {}, "Before and after"), h("img", { src: `job/picture?${job.pid}`, loading: "lazy", alt: "Some episodes, and their edits" })),
    h("details", { open: job.state === "failed" }, h("summary", {}, "What the command printed"), h("pre")),
  ]);
  draw($("#job pre"), job.output, () => job.output || "Nothing yet.");
  if (isRunning()) draw($("#job .meters"), job.progress, () => [
    !job.progress.length && h("p.hint", {}, "Loading the models, or between two stages"),
    bars(job.progress),
  ].flat());
}

let state;
on("step files", refresh);
on("variants", render);
on("status", () => {
  if (state !== (state = `${app.status.job?.state} ${app.status.edit}`)) refresh();
  render();
});
$("#kinds").onchange = ({ target }) => {
  choice.kind = target.value;
  refresh();
};
$("#folder").oninput = ({ target }) => {
  choice.folder = target.value;
  refresh();
};
$("#start").onclick = async () => {
  toast("");
  const kind = $("#kinds :checked").value;
  // A suggested folder goes with its kind, which may have changed a moment ago.
  const { folder } = await get(`outlook?${new URLSearchParams({ ...choice, kind })}`);
  await command("job", { kind, folder });
  delete choice.folder;
  $("#run").scrollTop = 0;
};
