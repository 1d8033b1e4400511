// Puts times in the viewer's zone, and marks the words that were searched for.
const CLOCK = { hour: "2-digit", minute: "2-digit" };

function localize(time) {
  const moment = new Date(time.dateTime);
  const now = new Date();
  const day = { day: "numeric", month: "short" };
  if (moment.getFullYear() !== now.getFullYear()) day.year = "numeric";
  const styles = {
    day,
    short: moment.toDateString() === now.toDateString() ? CLOCK : day,
    exact: { ...day, ...CLOCK, second: "2-digit" },
  };
  const style = styles[time.dataset.style] ?? { ...day, ...CLOCK };
  time.textContent = moment.toLocaleString([], style);
  time.title = moment.toLocaleString([], { dateStyle: "full", timeStyle: "long" });
}

/** Matches the whole phrase if the text has it, and else its longer words. */
function patternFor(phrase, text) {
  const escape = (word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const words = phrase.split(/\s+/).filter((word) => word.length > 2);
  const isWhole = text.toLowerCase().includes(phrase.toLowerCase());
  let wanted = words;
  if (isWhole || !words.length) wanted = [phrase];
  return new RegExp(`(${wanted.map(escape).join("|")})`, "gi");
}

function marked(text) {
  const mark = document.createElement("mark");
  mark.textContent = text;
  return mark;
}

function highlight(element) {
  const pattern = patternFor(element.dataset.mark, element.textContent);
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    // Splitting at a captured pattern puts the matches at the odd places.
    const pieces = node.data.split(pattern);
    node.replaceWith(...pieces.map((text, index) => (index % 2 ? marked(text) : text)));
  }
}

export function enhance(root) {
  root.querySelectorAll("time[datetime]").forEach(localize);
  root.querySelectorAll("[data-mark]").forEach(highlight);
}
