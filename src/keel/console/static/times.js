const TIME = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
const FORMATS = { time: TIME, both: { day: "numeric", month: "short", ...TIME } };

export function localiseTimes(root) {
  for (const time of root.querySelectorAll("time[data-local]")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, FORMATS[time.dataset.local]);
  }
}
