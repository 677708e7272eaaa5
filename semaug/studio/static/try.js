// Tries the edit on the episode in view, and says what the gate made of it.
import { app, command, facts, on } from "./api.js";
import { $, button, draw, empty, h, notice, toast } from "./dom.js";
import { savePlan } from "./plan.js";
import { visit } from "./see.js";
import { gallery, isVetoed, loadCard, reasonOf, showWork } from "./variants.js";

const MOST = 8;
let chosen = null;
let newest = null;

async function attempt() {
  toast("");
  await savePlan();
  await command("trial", { kind: "try", episode: app.episode });
}

// Opens the camera and the frame that the reason names, or else the step that the video shows.
function check({ episode, rejected }) {
  const step = Number(rejected.match(/in frame (\d+) of camera/)?.[1] ?? $("#result .player b")?.textContent ?? 0);
  visit(episode, rejected.match(/camera '([^']+)'/)?.[1], step);
}

function judgement(variant, busy) {
  if (variant.stale) {
    const text = "Your marks have changed since it was made, so the job may make another picture.";
    return notice("warn", "This result is out of date.", text, !busy && button("Try again", attempt));
  }
  if (variant.rejected) {
    const title = "The gate rejects this edit, so it would not be trained on.";
    return notice("bad", title, reasonOf(variant), button("Check the masks", () => check(variant)));
  }
  if (isVetoed(variant)) return notice("warn", "You have vetoed this edit.", "The job leaves it out.");
  return notice("good", "The gate keeps this edit.", "It found no fault, but it misses small ones, so watch the video.");
}

function render() {
  if (app.step !== "try") return;
  const busy = app.status.trial.state === "running";
  const variants = gallery.variants.filter((one) => one.episode === app.episode).slice(0, MOST);
  // A new result is shown as soon as it is there.
  const latest = variants.findLast((one) => one.time === variants[0].time);
  if (newest !== (newest = latest && `${latest.key} ${latest.time}`)) chosen = latest?.key;
  const variant = variants.find((one) => one.key === chosen) ?? variants[0];
  $("#try").disabled = busy;
  showWork($("#trial-work"), (trial) => trial.kind === "try" && trial.episode === app.episode);
  draw($("#results"), [variants.map((one) => [one.key, one.stale]), variant?.key], () =>
    variants.map((one) => {
      const state = one.stale ? "stale" : one.rejected ? "rejected" : "kept";
      // A prompt names a photo by the start of its hash, as the upload's own name does.
      const photo = app.status.plan.photos.find((name) => one.prompt.includes(`photo ${name.slice(0, 8)}`));
      const thumbnail = photo && h("img", { src: `photos/${photo}`, alt: "" });
      const chip = button([thumbnail, h("span", {}, one.prompt)], () => {
        chosen = one.key;
        render();
      }, `.${state}`);
      return Object.assign(chip, { ariaPressed: one === variant, title: `${one.prompt} (${state})` });
    }),
  );
  draw($("#judgement"), [variant, variant && isVetoed(variant), gallery.error, busy], () =>
    gallery.error ? notice("bad", "The variants can't be listed.", gallery.error) : variant && judgement(variant, busy),
  );
  $("#trial-roles").hidden = !variant || !$("#with-masks").checked;
  draw($("#result"), variant?.key ?? [app.episode, busy], () => {
    if (variant) {
      const holder = h("div.holder");
      queueMicrotask(() => loadCard(holder, variant.key, true));
      return holder;
    }
    const frame = h("img", { src: `episodes/${app.episode}/0/0/frame`, alt: "" });
    const after = busy
      ? empty("It is being made", "An episode's first edit takes longest, since its masks are found first. You can go on correcting meanwhile.")
      : empty("Nothing is tried here yet", "Choose what to change on the right, and press “Try on this episode”.");
    return h("div.untried", {}, h("p.names", {}, "Original"), h("p.names", {}, "Edit"), frame, after);
  });
}

on("step episode", async () => {
  if (app.step !== "try" || app.episode === null) return;
  render();
  const episode = await facts(app.episode);
  if (episode.number !== app.episode) return;
  const task = episode.tasks[0][1];
  $("#trial-name").textContent = episode.name;
  $("#trial-instruction").textContent = task || "No instruction";
  $("#trial-instruction").classList.toggle("none", !task);
});
on("status variants", render);
$("#try").onclick = attempt;
$("#with-masks").onchange = render;
