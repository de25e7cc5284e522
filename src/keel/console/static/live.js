// Follows a task's event stream. After new events it asks for the page again and swaps the parts that changed.
import { isEditing } from "./editing.js";
import { isSending } from "./forms.js";
import { localiseTimes } from "./times.js";

const RETRY_MS = 3000;
const task = document.getElementById("case");
const rendered = new Map();
let source;
let isBehind = false;
let isRefreshing = false;

export function follow() {
  for (const part of document.querySelectorAll("[data-live]")) rendered.set(part.id, part.outerHTML);
  // A browser allows six connections to a host, so a tab that nobody is looking at gives its own up.
  document.addEventListener("visibilitychange", connect);
  document.addEventListener("toggle", rememberToggle, true);
  document.addEventListener("close", refresh, true);
  connect();
}

function connect() {
  source?.close();
  if (document.hidden) return;
  source = new EventSource(`/api/tasks/${task.dataset.task}/events?follow=true&after=${task.dataset.after}`);
  source.onopen = () => showConnection(true);
  source.onmessage = refresh;
  source.addEventListener("running", refresh);
  source.onerror = () => {
    showConnection(false);
    source.close();
    setTimeout(connect, RETRY_MS);
  };
}

function showConnection(isLive) {
  const light = document.getElementById("connection");
  if (!light) return;
  light.hidden = false;
  light.textContent = isLive ? "Live" : "Reconnecting";
  light.classList.toggle("lost", !isLive);
}

async function refresh() {
  isBehind = true;
  if (isRefreshing) return;
  isRefreshing = true;
  try {
    while (isBehind) {
      isBehind = false;
      const address = new URL(location);
      if (task.closest(".inbox")) address.searchParams.set("task", task.dataset.task);
      apply(new DOMParser().parseFromString(await (await fetch(address)).text(), "text/html"));
    }
  } catch {
    source.onerror();
  } finally {
    isRefreshing = false;
  }
}

function apply(fresh) {
  const { plan, after } = fresh.getElementById("case").dataset;
  task.dataset.after = after;
  localiseTimes(fresh);
  extendFeed(fresh);
  // Someone must never find that the plan under their finger is not the one they read.
  if (task.dataset.plan && plan !== task.dataset.plan) {
    document.getElementById("stale").hidden = isSending();
    return;
  }
  task.dataset.plan = plan;
  const inUse = isEditing() || isSending() || task.querySelector("dialog[open]") ? ["actions", "decision"] : [];
  for (const part of fresh.querySelectorAll("[data-live]")) {
    if (!inUse.includes(part.id) && rendered.get(part.id) !== part.outerHTML) swap(part);
  }
}

function extendFeed(fresh) {
  for (const event of fresh.querySelectorAll("#feed > li")) {
    const shown = document.getElementById(event.id);
    if (!shown) {
      event.classList.add("fresh");
      document.getElementById("feed").append(event);
    } else if (shown.innerHTML !== event.innerHTML) {
      shown.replaceWith(event); // Its citation keys become links once there is a plan.
    }
  }
}

const toggled = new Map();

function rememberToggle({ target }) {
  if (target.contains(document.activeElement)) toggled.set(target.id, target.open);
}

function swap(part) {
  const old = document.getElementById(part.id);
  const focusable = (root) => [...root.querySelectorAll("a, button, summary")];
  const focused = old.contains(document.activeElement) && document.activeElement.textContent;
  rendered.set(part.id, part.outerHTML);
  for (const details of part.querySelectorAll("details")) details.open = toggled.get(details.id) ?? details.open;
  old.replaceWith(part);
  focusable(part)
    .find((control) => control.textContent === focused)
    ?.focus({ preventScroll: true });
}
