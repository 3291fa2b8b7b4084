// Times as the reader's own clock shows them. A page marked data-zone="UTC" keeps them as its log gave them.
const ZONE = document.documentElement.dataset.zone || undefined;
const FULL = { day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const formats = new Map();

function formatted(seconds, options = FULL) {
  if (!formats.has(options)) formats.set(options, new Intl.DateTimeFormat(undefined, { ...options, timeZone: ZONE }));
  return formats.get(options).format(seconds * 1000);
}

const CLOCK = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const SECONDS = { ...CLOCK, second: "2-digit" };
const DATE = { day: "numeric", month: "short" };
const DAY = { ...DATE, year: "numeric" };

function localise(root) {
  const day = (document.documentElement.dataset.day || new Date().toISOString()).slice(0, 10);
  for (const time of root.querySelectorAll("time")) {
    const seconds = Date.parse(time.dateTime || `${day}T${time.dataset.clock}Z`) / 1000;
    if (seconds) time.textContent = formatted(seconds, time.dateTime ? FULL : CLOCK);
  }
  const zone = root.querySelector("#zone");
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (zone) zone.textContent = ZONE ? "Times are as the log gives them." : `Times are local (${own}).`;
}

document.documentElement.classList.add("has-script");
