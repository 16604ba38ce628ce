// The plant's shifts, which start at the given times of day in the browser's zone.

// The latest starts up to `time`, the last first, as seconds since the epoch.
export function shiftStarts(shifts, time) {
  const starts = [0, 1, 2].flatMap((daysAgo) =>
    shifts.map((shift) => {
      const date = new Date(1000 * time);
      date.setDate(date.getDate() - daysAgo);
      return date.setHours(...shift.split(":").map(Number), 0, 0) / 1000;
    }),
  );
  return starts.filter((start) => start <= time).sort((one, other) => other - one);
}
