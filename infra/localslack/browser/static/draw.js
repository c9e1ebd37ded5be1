// From the server's trees to elements. Strings only ever become text nodes.

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

export const isWebAddress = (url) => /^(https?|mailto):/i.test(url ?? "");

export function drawTree(tree, { press, drawInput }) {
  const draw = (node) => {
    if (typeof node === "string") return node;
    const { tag, attributes } = node;
    const children = node.children.map(draw);
    switch (tag) {
      case "mention":
        return element("span", { className: "mention" }, ...children);
      case "a":
        if (!isWebAddress(attributes.href)) return element("span", {}, ...children);
        return element("a", { href: attributes.href, target: "_blank", rel: "noreferrer" }, ...children);
      case "button": {
        const onclick = () => press(attributes);
        return element("button", { type: "button", className: attributes.style ?? "", onclick }, attributes.text.text);
      }
      case "input":
        return drawInput(attributes);
      case "ol":
        return element(tag, { start: attributes.start }, ...children);
      default:
        return element(tag, { className: attributes.class ?? "" }, ...children);
    }
  };
  return element("div", { className: "blocks" }, ...tree.map(draw));
}

function drawFile({ id, name, type }) {
  const href = `/page/files/${id}`;
  if (!/^image\/(png|jpeg|gif|webp)$/.test(type)) return element("a", { href, className: "file" }, name);
  return element("a", { href, target: "_blank" }, element("img", { src: href, alt: name }));
}

function drawAvatar({ author, app }) {
  if (app) return element("img", { className: "avatar", src: "/static/icon.svg", alt: "" });
  const avatar = element("div", { className: "avatar", ariaHidden: "true" }, author[0]);
  const hue = [...author].reduce((sum, letter) => sum * 7 + letter.codePointAt(0), 0) % 360;
  avatar.style.background = `hsl(${hue} 42% 44%)`;
  return avatar;
}

export function drawMessage(message, { press, forward, edit, remove, openThread }) {
  const { author, replies } = message;
  const time = new Date(message.ts * 1000).toLocaleTimeString([], { timeStyle: "short" });
  const threadLabel = `${replies} ${replies === 1 ? "reply" : "replies"}`;
  const body = element(
    "div",
    {},
    element(
      "div",
      { className: "byline" },
      element("b", {}, author),
      message.app && element("span", { className: "badge" }, "APP"),
      element("time", {}, time),
      message.edited && element("span", {}, "(edited)"),
      message.private && element("span", {}, "Only visible to you"),
    ),
    drawTree(message.tree, { press }),
    ...message.files.map(drawFile),
    openThread && replies > 0 && element("button", { className: "replies", onclick: openThread }, threadLabel),
    element(
      "div",
      { className: "hovering" },
      message.own && element("button", { onclick: edit }, "Edit message"),
      message.own && element("button", { onclick: remove }, "Delete"),
      !message.app && element("button", { onclick: forward }, "Forward"),
      openThread && replies === 0 && element("button", { onclick: openThread }, "Reply in thread"),
    ),
  );
  const properties = { ariaLabel: author, ariaBusy: message.streaming, className: message.private ? "private" : "" };
  return element("article", properties, drawAvatar(message), body);
}

// Redraws only the items that changed, so that focus, selection and scrolling survive an update.
export function update(container, items, draw) {
  const old = new Map([...container.children].map((node) => [node.signature, node]));
  const nodes = items.map((item) => {
    const signature = JSON.stringify(item);
    return old.get(signature) ?? Object.assign(draw(item), { signature });
  });
  const kept = new Set(nodes);
  for (const node of old.values()) if (!kept.has(node)) node.remove();
  nodes.forEach((node, index) => {
    if (container.children[index] !== node) container.insertBefore(node, container.children[index] ?? null);
  });
}
