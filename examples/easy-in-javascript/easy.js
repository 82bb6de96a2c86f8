// EASY backfill as a command: one JSON object a line, in and out. See docs/reference/protocol.md.
"use strict";
const readline = require("node:readline");

const needOf = (jobs) => jobs.reduce((sum, job) => sum + job.need, 0);

// When the blocked head will fit, by the estimates, and how many GPUs it leaves over then.
function reserve(gpus, chosen, head) {
  const spareAt = (time) =>
    gpus - head.need - needOf(chosen.filter((job) => job.estimated_remaining > time));
  const ends = chosen.map((job) => job.estimated_remaining).sort((a, b) => a - b);
  const time = ends.find((end) => spareAt(end) >= 0) ?? 0;
  return { time, spare: spareAt(time) };
}

function decide({ gpus, jobs }) {
  const chosen = jobs.filter((job) => job.running);
  let reservation = null;
  for (const job of jobs.filter((job) => !job.running)) {
    if (job.need > gpus - needOf(chosen)) {
      reservation ??= reserve(gpus, chosen, job);
    } else if (reservation === null || job.estimated_remaining <= reservation.time) {
      chosen.push(job);
    } else if (job.need <= reservation.spare) {
      reservation.spare -= job.need;
      chosen.push(job);
    }
  }
  return { run: chosen.map((job) => jobs.indexOf(job)) };
}

const handshake = { protocol: 1, reads: ["need", "running", "estimated_remaining"] };

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  console.log(JSON.stringify("protocol" in message ? handshake : decide(message)));
});
