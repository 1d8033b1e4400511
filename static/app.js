// What every screen shares: notices, dialogs, menus, keys, local times and highlighting.
const UNREACHABLE = "MemoryHub can't be reached. Check that it is running, and try again.";
const dialog = document.querySelector("dialog");

export function toast(text, kind = "error") {
  const notice = Object.assign(document.createElement("p"), { className: `notice ${kind}`, textContent: text });
  // A modal dialog covers everything else, so its own failures are shown inside it.
  (dialog?.open ? dialog.querySelector("form") : document.querySelector(".toasts")).append(notice);
  fade(notice);
}

function fade(notice) {
  notice.addEventListener("click", () => notice.remove());
  if (notice.classList.contains("success")) setTimeout(() => notice.remove(), 5000);
}

function localize(time) {
  const moment = new Date(time.dateTime);
  const now = new Date();
  const day = { day: "numeric", month: "short", year: moment.getFullYear() === now.getFullYear() ? undefined : "numeric" };
  const clock = { hour: "2-digit", minute: "2-digit" };
  const styles = {
    day,
    short: moment.toDateString() === now.toDateString() ? clock : day,
    exact: { ...day, ...clock, second: "2-digit" },
  };
  time.textContent = moment.toLocaleString([], styles[time.dataset.style] ?? { ...day, ...clock });
  time.title = moment.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
}

function highlight(element, phrase) {
  const escape = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const words = phrase.split(/\s+/).filter((word) => word.length > 2);
  const isWhole = element.textContent.toLowerCase().includes(phrase.toLowerCase());
  const pattern = new RegExp(`(${(isWhole || !words.length ? [phrase] : words).map(escape).join("|")})`, "gi");
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const pieces = node.data.split(pattern);
    node.replaceWith(
      ...pieces.map((text, index) => (index % 2 ? Object.assign(document.createElement("mark"), { textContent: text }) : text)),
    );
  }
}

function enhance(root) {
  root.querySelectorAll("time[datetime]").forEach(localize);
  root.querySelectorAll("[data-mark]").forEach((element) => highlight(element, element.dataset.mark));
}

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme === "auto" ? matchMedia("(prefers-color-scheme: dark)").matches : root.dataset.theme === "dark";
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
}

async function copy(button) {
  const text = button.parentElement.querySelector("pre");
  // The clipboard needs HTTPS or localhost. Elsewhere the text is left selected.
  getSelection().selectAllChildren(text);
  await navigator.clipboard?.writeText(text.textContent);
  toast(navigator.clipboard ? "Copied." : "Selected. Press Ctrl+C to copy it.", "success");
}

document.addEventListener("click", (event) => {
  const within = (selector) => event.target.closest(selector);
  const opener = within("a[data-dialog]");
  if (opener && !event.metaKey && !event.ctrlKey) {
    event.preventDefault();
    htmx.ajax("GET", opener.href, { target: dialog, source: dialog });
  }
  if (within("[data-close]")) dialog.open ? dialog.close() : history.back();
  if (within("[data-copy]")) copy(within("[data-copy]"));
  if (within("[data-theme-toggle]")) toggleTheme();
  if (within(".nav-toggle")) within(".nav-toggle").ariaExpanded = document.body.classList.toggle("nav-open");
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (opener || !menu.contains(event.target)) menu.open = false;
  }
});

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input, textarea, select") || dialog?.open;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const search = document.querySelector("#search");
  if (search && ((event.key === "k" && hasModifier) || (event.key === "/" && !isTyping))) {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (event.key === "Escape") {
    document.querySelectorAll(".menu[open]").forEach((menu) => (menu.open = false));
  } else if (!isTyping && !hasModifier && !event.repeat) {
    document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`)?.click();
  }
});

document.addEventListener("change", (event) => {
  if (event.target.matches("select[data-resets]")) {
    for (const name of event.target.dataset.resets.split(" ").filter(Boolean)) event.target.form.elements[name].disabled = true;
    event.target.form.requestSubmit();
  }
});

document.addEventListener("submit", (event) => event.target.classList.toggle("busy", event.target.matches("[data-slow]")));
addEventListener("pageshow", () => document.querySelector(".busy")?.classList.remove("busy"));

document.addEventListener("htmx:afterSwap", (event) => {
  if (event.detail.target === dialog && !dialog.open) dialog.showModal();
});
document.addEventListener("htmx:load", (event) => event.target !== document.body && enhance(event.target));
document.addEventListener("htmx:sendError", () => toast(UNREACHABLE));
document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  const isSentence = xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");
  toast(isSentence ? xhr.responseText : `The request failed (${xhr.status}). Try again.`);
});

document.cookie = `memoryhub-zone=${encodeURIComponent(Intl.DateTimeFormat().resolvedOptions().timeZone)}; path=/; SameSite=Lax`;
document.querySelectorAll(".toasts .notice").forEach(fade);
enhance(document);
document.querySelector(".item[aria-current]:not(.compact)")?.scrollIntoView({ block: "nearest" });
document.querySelector(".pane .message.target")?.scrollIntoView({ block: "center" });
