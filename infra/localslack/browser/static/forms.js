// Everything that people type into: composers, modals and confirmations.

import { drawTree, element } from "./draw.js";

async function encoded(files) {
  const read = (file) =>
    new Promise((resolve, reject) => {
      const reader = Object.assign(new FileReader(), { onerror: reject });
      reader.onload = () => resolve([file.name, reader.result.split(",")[1] ?? ""]);
      reader.readAsDataURL(file);
    });
  return Object.fromEntries(await Promise.all([...files].map(read)));
}

// The message that the next one, from whichever box, will forward.
let forward;
const redrawComposers = new Set();

export function startForwarding(message) {
  forward = message;
  redrawComposers.forEach((redraw) => redraw());
}

// Cells copied from a spreadsheet arrive as lines with the same number of tabs.
function tableIn(text) {
  const rows = text.replace(/\r?\n$/, "").split(/\r?\n/).map((line) => line.split("\t"));
  const isTable = rows.length > 1 && rows[0][0] && rows.every((row) => row.length > 1 && row.length === rows[0].length);
  return isTable ? rows : null;
}

export function addComposer(pane, label, send) {
  const form = document.querySelector("#composer").content.firstElementChild.cloneNode(true);
  const [box, picker] = form.querySelectorAll("textarea, input");
  let tables = [];
  const listFiles = () => {
    const names = [
      ...[...picker.files].map((file) => file.name),
      ...tables.map((rows) => `Table of ${rows.length} rows`),
      ...(forward ? [`Forwarding ${forward.author}'s message`] : []),
    ];
    form.querySelector(".attached").textContent = names.join(", ");
  };
  redrawComposers.add(listFiles);
  box.onpaste = (event) => {
    const rows = tableIn(event.clipboardData.getData("text/plain"));
    if (!rows) return;
    event.preventDefault();
    tables.push(rows);
    listFiles();
  };
  box.ariaLabel = label;
  form.attach.onclick = () => picker.click();
  picker.onchange = listFiles;
  box.onkeydown = (event) => {
    // The Enter that ends a Korean syllable belongs to the input method. Safari reports it as 229.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const [text, files] = [box.value.trim(), [...picker.files]];
    const enclosed = { tables, forward };
    if (!text && !files.length && !tables.length && !forward) return;
    form.reset();
    tables = [];
    startForwarding();
    if (await send(text, { files: await encoded(files), ...enclosed })) return;
    tables = [...enclosed.tables, ...tables];
    forward ??= enclosed.forward;
    box.value = [text, box.value].filter(Boolean).join("\n");
    const restored = new DataTransfer();
    for (const file of [...files, ...picker.files]) restored.items.add(file);
    picker.files = restored.files;
    listFiles();
  };
  pane.append(form);
  return box;
}

function choices(type, name, options, chosen) {
  const labels = options.map(({ text, value }) =>
    element("label", {}, element("input", { type, name, value, checked: value === chosen }), text.text),
  );
  const control = element("div", { role: type === "radio" ? "radiogroup" : "group" }, ...labels);
  const checked = () => [...control.querySelectorAll(":checked")].map((input) => input.value);
  return [control, type === "radio" ? () => checked()[0] ?? "" : checked];
}

// Returns the control, and a function that reads it.
function drawControl({ block_id: name, element: spec }, channels) {
  const initial = spec.initial_option?.value;
  const placeholder = spec.placeholder?.text ?? "";
  switch (spec.type) {
    case "plain_text_input": {
      const box = element(spec.multiline ? "textarea" : "input", { value: spec.initial_value ?? "", placeholder });
      return [box, () => box.value];
    }
    case "static_select": {
      const options = spec.options.map(({ text, value }) => new Option(text.text, value, false, value === initial));
      const select = element("select", {}, !initial && new Option(placeholder, ""), ...options);
      return [select, () => select.value];
    }
    case "radio_buttons":
      return choices("radio", name, spec.options, initial);
    case "checkboxes":
      return choices("checkbox", name, spec.options);
    case "multi_conversations_select": {
      const options = channels.map(({ id, name }) => ({ text: { text: `#${name}` }, value: id }));
      return choices("checkbox", name, options);
    }
    case "file_input": {
      const picker = element("input", { type: "file", multiple: spec.max_files !== 1 });
      return [picker, () => encoded(picker.files)];
    }
  }
}

function drawField(block, channels) {
  const [control, read] = drawControl(block, channels);
  control.ariaLabel = block.label.text;
  const error = element("p", { className: "error", role: "alert" });
  const node = element(
    "div",
    { className: "field" },
    element("p", {}, element("b", {}, block.label.text), block.optional && " (optional)"),
    control,
    block.hint && element("small", {}, block.hint.text),
    error,
  );
  return { id: block.block_id, node, read, error };
}

function drawDialog(dialog, { title, body, close, submit, style = "primary", onclose, onsubmit }) {
  const footer = element(
    "footer",
    {},
    element("button", { type: "button", onclick: onclose }, close ?? "Close"),
    submit && element("button", { className: style }, submit),
  );
  const form = element("form", {}, element("h2", { id: `${dialog.id}-title` }, title), body, footer);
  const instead = (handler) => (event) => {
    event.preventDefault();
    handler();
  };
  form.onsubmit = instead(onsubmit);
  dialog.oncancel = instead(onclose);
  dialog.replaceChildren(form);
  if (!dialog.open) dialog.showModal();
}

export function confirmed(dialog, { title, text, confirm, deny, style }) {
  return new Promise((resolve) =>
    drawDialog(dialog, {
      title: title.text,
      body: element("p", { className: "blocks" }, text.text),
      close: deny.text,
      submit: confirm.text,
      style,
      onclose: () => resolve(false),
      onsubmit: () => resolve(true),
    }),
  ).finally(() => dialog.close());
}

// As in Slack, a field keeps what was typed for as long as its modal is open and its ids stay.
export function modalIn(dialog, { press, submit, close }) {
  const known = new Map();
  let fields = [];
  let drawn;

  function redraw(modal, channels) {
    fields = [];
    const drawInput = (block) => {
      const key = `${modal.id} ${block.block_id} ${block.element.action_id}`;
      if (!known.has(key)) known.set(key, drawField(block, channels));
      fields.push(known.get(key));
      return known.get(key).node;
    };
    const focused = document.activeElement;
    const body = drawTree(modal.tree, { drawInput, press: (button) => press({ view: modal.id }, button) });
    const read = async ({ id, read }) => [id, await read()];
    const onsubmit = async () => submit(Object.fromEntries(await Promise.all(fields.map(read))));
    drawDialog(dialog, { ...modal, body, onsubmit, onclose: close });
    (dialog.contains(focused) ? focused : dialog.querySelector("input, textarea"))?.focus();
  }

  return (modal, channels) => {
    const signature = modal && JSON.stringify({ ...modal, errors: null });
    if (modal && (signature !== drawn || !dialog.open)) redraw(modal, channels);
    drawn = signature;
    if (modal) {
      const fresh = fields.find(({ id, error }) => modal.errors[id] && modal.errors[id] !== error.textContent);
      for (const { id, error } of fields) error.textContent = modal.errors[id] ?? "";
      fresh?.error.scrollIntoView({ block: "center" });
    } else {
      known.clear();
      dialog.close();
    }
  };
}
