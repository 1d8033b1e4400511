// What every screen shares: dialogs, menus, keys and the theme.
import { restore } from "./drafts.js";
import "./sign-in.js";
import { enhance } from "./text.js";
import { toast } from "./toasts.js";

const TAKES_TEXT = "input:not([type=checkbox], [type=radio]), textarea, select";
const dialog = document.querySelector("dialog");

function openDialog(address) {
  htmx.ajax("GET", address, { target: dialog, source: dialog });
}

function closeDialogOrPage() {
  if (dialog.open) dialog.close();
  else history.back();
}

function toggleTheme() {
  const root = document.documentElement;
  let isDark = root.dataset.theme === "dark";
  if (root.dataset.theme === "auto") {
    isDark = matchMedia("(prefers-color-scheme: dark)").matches;
  }
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
}

async function copy(button) {
  const text = button.parentElement.querySelector("pre");
  // The clipboard needs HTTPS or localhost. Elsewhere the text is left selected.
  getSelection().selectAllChildren(text);
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(text.textContent);
    toast("Copied.", "success");
  } else {
    toast("Selected. Press Ctrl+C to copy it.", "success");
  }
}

document.addEventListener("click", (event) => {
  const within = (selector) => event.target.closest(selector);
  const opener = within("a[data-dialog]");
  if (opener && !event.metaKey && !event.ctrlKey) {
    event.preventDefault();
    openDialog(opener.href);
  }
  if (within("[data-close]")) closeDialogOrPage();
  if (within("[data-copy]")) copy(within("[data-copy]"));
  if (within("[data-theme-toggle]")) toggleTheme();
  const navToggle = within(".nav-toggle");
  if (navToggle) navToggle.ariaExpanded = document.body.classList.toggle("nav-open");
  for (const menu of document.querySelectorAll(".menu[open]")) {
    if (opener || !menu.contains(event.target)) menu.open = false;
  }
});

document.addEventListener("keydown", (event) => {
  const isTyping =
    event.target.matches(TAKES_TEXT) ||
    document.querySelector("dialog[open]");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  const wantsSearch =
    (event.key === "k" && hasModifier) || (event.key === "/" && !isTyping);
  const search = document.querySelector("#search");
  if (search && wantsSearch) {
    event.preventDefault();
    search.select();
    search.focus();
  } else if (event.key === "Escape") {
    for (const menu of document.querySelectorAll(".menu[open]")) menu.open = false;
  } else if (!isTyping && !hasModifier && !event.repeat) {
    const key = CSS.escape(event.key.toLowerCase());
    document.querySelector(`[aria-keyshortcuts="${key}"]`)?.click();
  }
});

// Choosing a setting sends its form, without the fields that depend on that setting.
document.addEventListener("change", ({ target }) => {
  if (!target.matches("select[data-resets]")) return;
  for (const name of target.dataset.resets.split(" ").filter(Boolean)) {
    target.form.elements[name].disabled = true;
  }
  target.form.requestSubmit();
});

document.addEventListener("htmx:afterSwap", (event) => {
  if (event.detail.target === dialog && !dialog.open) dialog.showModal();
});
document.addEventListener("htmx:load", (event) => {
  if (event.target !== document.body) enhance(event.target);
});

// On a phone, filters start folded away. A wider page has no way to unfold them.
const phone = matchMedia("(max-width: 800px)");
function foldOnPhone() {
  for (const fold of document.querySelectorAll(".phone-fold")) fold.open = !phone.matches;
}
phone.addEventListener("change", foldOnPhone);

foldOnPhone();
enhance(document);
const currentItem = document.querySelector(".item[aria-current]:not(.compact)");
currentItem?.scrollIntoView({ block: "nearest" });
document.querySelector(".pane .message.target")?.scrollIntoView({ block: "center" });
restore(openDialog);
