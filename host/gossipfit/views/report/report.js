localise(document);
const specs = JSON.parse(document.getElementById("charts").textContent);
for (const host of document.querySelectorAll(".chart")) new Chart(host).show(specs[host.dataset.chart]);
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => { part.open = true; }));
