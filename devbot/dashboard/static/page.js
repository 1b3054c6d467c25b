// What the pages gain from a script: live updates, a theme switch and quicker filters.
// All else works without it.
"use strict";

const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
root.classList.add("has-script");

let isLive = true;

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
  if (root.dataset.theme === system) localStorage.removeItem("theme");
  else localStorage.theme = root.dataset.theme;
}

function setLive(value) {
  isLive = value;
  const button = document.getElementById("live");
  button.setAttribute("aria-pressed", value);
  button.textContent = value ? "Live" : "Paused";
}

// Makes `old` like `fresh` in place, so that focus, scrolling and typed text stay.
function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches("textarea, [data-still]") || old.isEqualNode(fresh)) return;

  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }

  const isLike = (one, other) => one?.nodeName === other.nodeName && one.id === other.id;
  let next = old.firstChild;
  const dropUpTo = (kept) => {
    while (next !== kept) {
      const gone = next;
      next = next.nextSibling;
      gone.remove();
    }
  };
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (child.id && match && !isLike(match, child)) match = match.nextSibling;
    if (isLike(match, child)) {
      dropUpTo(match);
      next = match.nextSibling;
      morph(match, child);
    } else {
      old.insertBefore(child, next);
    }
  }
  dropUpTo(null);
}

// An approval belongs to what was read, and an answer that is half typed must not vanish.
function wouldMislead(page) {
  const [now, then] = [document, page].map((each) => each.getElementById("reply"));
  if (!now) return false;
  return then ? then.dataset.subject !== now.dataset.subject : now.elements.text.value !== "";
}

function follow(change) {
  const isBehind = (box) => box.scrollHeight - box.scrollTop - box.clientHeight > 40;
  const beingRead = [...document.querySelectorAll("[data-follow]")].filter(isBehind);
  change();
  for (const box of document.querySelectorAll("[data-follow]")) {
    if (!beingRead.includes(box)) box.scrollTop = box.scrollHeight;
  }
}

async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(20_000) });
  if (reply.redirected) return "You have been signed out. Reload to sign in.";
  if (!reply.ok) return `This may be out of date: the dashboard answers with ${reply.status}.`;
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  if (wouldMislead(page)) return "This run has moved on since you opened it. Reload to see how.";
  document.title = page.title;
  follow(() => morph(document.getElementById("main"), page.getElementById("main")));
  return "";
}

async function keepFresh() {
  const main = document.getElementById("main");
  while (main.dataset.refresh) {
    await new Promise((wake) => setTimeout(wake, main.dataset.refresh * 1000));
    if (!isLive || document.hidden || !getSelection().isCollapsed) continue;
    const trouble = await refresh().catch(() => "This may be out of date: there is no connection.");
    const toast = document.getElementById("stale");
    if (toast.textContent !== trouble) toast.textContent = trouble;
  }
  document.getElementById("live")?.remove();
}

addEventListener("DOMContentLoaded", () => {
  document.getElementById("theme").addEventListener("click", switchTheme);
  document.getElementById("live")?.addEventListener("click", () => setLive(!isLive));
  for (const box of document.querySelectorAll("[data-follow]")) box.scrollTop = box.scrollHeight;

  const filters = document.querySelector("form.filters");
  filters?.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (!value) formData.delete(name);
  });
  filters?.addEventListener("change", ({ target }) => {
    if (!target.matches("select")) return;
    sessionStorage.filter = target.name;
    filters.requestSubmit();
  });
  // Someone who is choosing with the keyboard goes on from where they were.
  filters?.elements[sessionStorage.filter]?.focus();
  sessionStorage.removeItem("filter");

  keepFresh();
});

addEventListener("keydown", (event) => {
  const search = document.querySelector("input[type=search]");
  if (event.key === "/" && search && !event.target.matches("input, textarea")) {
    event.preventDefault();
    search.select();
  }
});
