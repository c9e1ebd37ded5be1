// Where the person is, what they do there, and keeping the page current.

import { drawMessage, drawTree, element, isWebAddress, update } from "./draw.js";
import { addComposer, confirmed, modalIn, startForwarding } from "./forms.js";

const $ = (selector) => document.querySelector(selector);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const place = { user: "", channel: "", thread: "", tab: "", ...Object.fromEntries(new URLSearchParams(location.search)) };
const permalink = location.pathname.match(/^\/archives\/(\w+)\/p(\d+)(\d{6})$/);
if (permalink) Object.assign(place, { channel: permalink[1], thread: `${permalink[2]}.${permalink[3]}` });

let watching;
let awaitedQuestion;
let homeVisitor;
let problemTimer;

function complain(text) {
  $("#problem").textContent = text;
  $("#problem").togglePopover(false);
  $("#problem").togglePopover(true);
  clearTimeout(problemTimer);
  problemTimer = setTimeout(() => $("#problem").togglePopover(false), 6000);
}

const LOST = "The local Slack does not answer. Is it still running?";

// Resolves to the server's answer, or to nothing after showing what went wrong.
async function act(type, details = {}) {
  const body = JSON.stringify({ type, user: place.user, channel: place.channel, ...details });
  try {
    const response = await fetch("/page/actions", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const answer = response.status === 413 ? { error: "That is too large to send." } : await response.json();
    return answer.error ? complain(answer.error) : answer;
  } catch {
    complain(LOST);
  }
}

async function press(surface, button) {
  if (button.confirm && !(await confirmed($("#confirm"), button.confirm))) return;
  if (isWebAddress(button.url)) window.open(button.url, "_blank", "noreferrer");
  await act("click", { ...surface, button });
}

function edit({ ts, typed }) {
  const text = prompt("Edit message", typed);
  if (text) act("edit", { ts, text });
}

async function ask(text, enclosed) {
  const answer = await act("say", { text, ...enclosed });
  if (answer?.ts) {
    awaitedQuestion = answer.ts;
    go({});
  }
  return answer;
}

async function go(destination) {
  Object.assign(place, destination);
  watching?.abort();
  const { signal } = (watching = new AbortController());
  let after = "";
  while (!signal.aborted) {
    try {
      const response = await fetch(`/page/screen?${new URLSearchParams({ ...place, after })}`, { signal });
      const screen = await response.json();
      after = screen.version;
      if (!signal.aborted) show(screen);
      await pause(40);
    } catch {
      if (!signal.aborted) complain(LOST);
      await pause(2000);
    }
  }
}

function show(screen) {
  const channel = screen.channels.find(({ id }) => id === screen.channel);
  const isApp = channel.type === "im";
  const atHome = isApp && place.tab === "home";
  Object.assign(place, { user: screen.user, channel: channel.id, thread: screen.thread?.ts ?? "" });
  remember();
  if (atHome && homeVisitor !== place.user) act("home");
  homeVisitor = atHome ? place.user : null;

  showSidebar(screen);
  $("#title").textContent = isApp ? channel.name : `# ${channel.name}`;
  $("#tabs").hidden = !isApp;
  $("#home-tab").ariaSelected = atHome;
  $("#messages-tab").ariaSelected = !atHome;
  $("#home").hidden = !atHome;
  $("#channel").hidden = atHome;
  $("#thread").hidden = !screen.thread;
  $("#status").textContent = screen.thread?.status ? `Vouch ${screen.thread.status}` : "";
  messageBox.placeholder = isApp ? "Message Vouch" : "Mention @Vouch, or try /vouch help";

  const asked = (question) => screen.messages.some(({ tree }) => JSON.stringify(tree).includes(question));
  const suggestions = screen.suggestions.filter((question) => !asked(question));
  update($("#suggestions"), suggestions.map((question) => [question, isApp]), ([question]) =>
    element("button", { onclick: () => ask(isApp ? question : `@Vouch ${question}`) }, question),
  );
  showMessages($("#channel [role=log]"), screen.messages, (thread) => go({ thread }));
  showMessages($("#thread [role=log]"), screen.thread?.messages ?? []);
  update($("#home"), screen.home ? [screen.home] : [], ({ id, tree }) =>
    drawTree(tree, { press: (button) => press({ view: id }, button), drawInput: () => "" }),
  );
  showModal(screen.modal, screen.channels.filter(({ type }) => type !== "im"));
  document.body.dataset.user = screen.user;

  const answered = screen.messages.find(({ ts, replies, busy }) => ts === awaitedQuestion && (replies || busy));
  if (answered) {
    awaitedQuestion = null;
    // A reply that is being typed must not move to another thread.
    if (!(place.thread && replyBox.value)) go({ thread: answered.ts });
  }
}

function remember() {
  const query = `?${new URLSearchParams(place)}`;
  if (query !== location.search) history.replaceState(null, "", `/${query}`);
}

function showSidebar({ people, channels }) {
  update($("#person"), people, ({ id, name }) => new Option(name, id));
  $("#person").value = place.user;
  const links = channels.map((channel) => ({ ...channel, current: channel.id === place.channel }));
  const draw = ({ id, name, type, current }) => {
    const onclick = () => go({ channel: id, thread: "", tab: "" });
    return element("button", { className: type, ariaLabel: name, ariaCurrent: current, onclick }, name);
  };
  update($("#channels"), links.filter(({ type }) => type !== "im"), draw);
  update($("#apps"), links.filter(({ type }) => type === "im"), draw);
}

function showMessages(log, messages, openThread) {
  const isElsewhere = log.dataset.first !== messages[0]?.ts;
  const wasAtEnd = log.scrollHeight - log.scrollTop - log.clientHeight < 60;
  log.dataset.first = messages[0]?.ts;
  const shown = messages.map((message) => ({ ...message, own: message.user === place.user }));
  update(log, shown, (message) =>
    drawMessage(message, {
      press: (button) => press({ ts: message.ts }, button),
      forward: () => startForwarding({ channel: place.channel, ts: message.ts, author: message.author }),
      edit: () => edit(message),
      remove: () => confirm("Delete this message?") && act("delete", { ts: message.ts }),
      openThread: openThread && (() => openThread(message.ts)),
    }),
  );
  if (!wasAtEnd && !isElsewhere) return;
  const toEnd = () => (log.scrollTop = log.scrollHeight);
  toEnd();
  for (const image of log.querySelectorAll("a img")) image.onload = toEnd;
}

const messageBox = addComposer($("#channel"), "Message", ask);
const replyBox = addComposer($("#thread"), "Reply", (text, enclosed) => act("say", { text, ...enclosed, thread: place.thread }));
replyBox.placeholder = "Reply…";
const showModal = modalIn($("#modal"), {
  press,
  submit: (entries) => act("submit", { entries }),
  close: () => act("close"),
});

$("#person").onchange = ({ target }) => go({ user: target.value });
$("#close-thread").onclick = () => go({ thread: "" });
$("#messages-tab").onclick = () => go({ tab: "" });
$("#home-tab").onclick = () => go({ tab: "home", thread: "" });
go({});
