// Loaded into a server before it starts. Each SIGUSR2 sets the wall clock a year ahead, or right again.
const realNow = Date.now;
let aheadMs = 0;
Date.now = () => realNow() + aheadMs;
process.on('SIGUSR2', () => {
  aheadMs = aheadMs === 0 ? 365 * 86_400_000 : 0;
});
