// The form for the edit. It is saved at each change, and the job makes the same edit.
import { app, command, on, post, tell } from "./api.js";
import { $, $$, button, draw, h, toast } from "./dom.js";

// Each recipe's name, and the name and an example of its prompts.
export const RECIPES = {
  background: ["The table's surface", "What it becomes", "wooden table"],
  room: ["The room around it", "What it becomes", "brick walls and floor"],
  distractors: ["Add things to the table", "Which things", "yellow sponge"],
  swap: ["The object", "What it becomes", "green cube"],
  fixture: ["A container or fixture", "What it becomes", "brown basket"],
  lighting: ["The light"],
  viewpoint: ["The camera's viewpoint"],
  typed: ["As your command sets it"],
};
const EDITORS = {
  small: "Built in, and quick on a CPU. It knows a few colours, patterns and shapes.",
  texture: "Random patterns, whatever the prompt. It needs no model.",
  sd15: "Stable Diffusion takes any prompt. Without a GPU it is very slow: choose small.",
  klein: "It takes any prompt, and paints what a photo shows. It needs a GPU.",
  vace: "It paints many frames at once, from any prompt or a photo. It needs a GPU.",
  sd15_fast: "Stable Diffusion in four steps. It takes any prompt, and wants a GPU.",
};
const MOST_BYTES = 30e6;
const form = $("#plan");
const fields = form.elements;
let photos = [];
let saving = 0;

function read() {
  return {
    recipe: fields.recipe.value,
    editor: fields.editor.value,
    prompts: fields.prompts.value.split("\n"),
    source: fields.source.value,
    keep_instruction: fields.keep_instruction.checked,
    photos,
  };
}

// Keys that are pressed while one save is under way share the next, so a slow link builds no queue.
let sent = Promise.resolve();
let waiting = null;
export function savePlan() {
  arrange();
  if (!waiting) {
    saving++;
    waiting = sent.then(() => {
      waiting = null;
      return command("plan", read()).finally(() => saving--);
    });
    sent = waiting.catch(() => {});
  }
  return waiting;
}

export const isSaving = () => saving > 0;

function write(plan) {
  for (const name of ["recipe", "editor", "source"]) fields[name].value = plan[name];
  $("#object-name").value = plan.source;
  fields.prompts.value = plan.prompts.join("\n");
  fields.keep_instruction.checked = plan.keep_instruction;
  photos = plan.photos;
  arrange();
}

function arrange() {
  const recipe = fields.recipe.value;
  const [, name, example] = RECIPES[recipe];
  for (const part of $$("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(recipe);
  const isSwap = !fields.source.parentElement.hidden;
  $("#photos-name").textContent = isSwap ? "A photo that shows it, if you like" : "Or take it from a photo";
  $("#prompts-name").textContent = name;
  $("#prompts-note").textContent = `One a line.${photos.length ? "" : " Empty is a varied list."}`;
  fields.prompts.placeholder = example;
  $("#editor-note").textContent = EDITORS[fields.editor.value] ?? "";
  draw($("#photos"), photos, () =>
    photos.map((name) => {
      const remove = button("×", () => {
        photos = photos.filter((one) => one !== name);
        savePlan();
      });
      remove.ariaLabel = remove.title = "Remove this photo";
      return h("span", {}, h("img", { src: `photos/${name}`, alt: "Uploaded photo" }), remove);
    }),
  );
}

async function upload(files) {
  const label = $("#upload").textContent;
  Object.assign($("#upload"), { textContent: "Uploading…", disabled: true });
  try {
    for (const file of files) {
      if (file.size > MOST_BYTES) throw new Error(`${file.name} is above the limit of 30 MB. Save a smaller copy.`);
      const { name } = await post("photos", file);
      photos = [...new Set([...photos, name])];
      await savePlan();
    }
  } finally {
    Object.assign($("#upload"), { textContent: label, disabled: false });
  }
}

// Prompts and photos of one recipe make no sense in another, so each recipe keeps its own.
const drafts = {};
let chosen;
form.oninput = fields.recipe.onchange = fields.editor.onchange = ({ target }) => {
  if (target === $("#file")) return;
  toast("");
  $("#object-name").value = fields.source.value;
  if (fields.recipe.value !== chosen) {
    drafts[chosen] = { ...read(), recipe: chosen };
    chosen = fields.recipe.value;
    const blank = { recipe: chosen, prompts: [], keep_instruction: false, photos: [] };
    write({ ...(drafts[chosen] ?? blank), editor: fields.editor.value, source: fields.source.value });
  }
  savePlan();
};
$("#object-name").onchange = ({ target }) => {
  fields.source.value = target.value;
  savePlan().then(() => tell("revision"));
};
$("#upload").onclick = () => $("#file").click();
$("#file").onchange = ({ target }) => upload([...target.files]).finally(() => (target.value = ""));

on("start", () => {
  const recipes = Object.keys(RECIPES).filter((one) => one !== "typed" || app.about.typed.recipe === one);
  fields.recipe.append(...recipes.map((one) => new Option(RECIPES[one][0], one)));
  fields.editor.append(...app.about.editors.map((one) => new Option(one)));
});

// Another tab may have changed it.
let known;
on("status", () => {
  const changed = known !== (known = app.status.edit);
  if (!changed || saving) return;
  write(app.status.plan);
  chosen = app.status.plan.recipe;
});
