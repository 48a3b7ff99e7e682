import { expect } from 'vitest';
import { pods } from './servers.ts';

/** Publishes `size` services and removes a fifth of them, which takes a few counts and not one each. */
export async function syncAndRemove({ rig, zk, dns, a, settleLate }, size) {
  const path = (n) => `/blueking/endpoint/shop/s${n}`;
  const addressOf = (n) => `10.0.${n >> 8}.${n & 255}`;
  const numbers = Array.from({ length: size }, (_, n) => n);
  await zk.put(Object.fromEntries(numbers.map((n) => [path(n), pods(addressOf(n))])));
  await rig.settle();
  expect(await dns.services('shop')).toHaveLength(size);
  expect(await a(`s${size - 1}.shop`)).toEqual([addressOf(size - 1)]);

  let counts = 0;
  rig.intercept(({ by, path }, proceed) => {
    if (by === 'dns' && /\/bcsendpoints(\?|$)/.test(path)) counts++;
    return proceed();
  });
  await zk.remove(...numbers.slice(0, size / 5).map(path));
  await settleLate();
  expect(await dns.services('shop')).toHaveLength(size - size / 5);
  expect(counts).toBeGreaterThan(0);
  expect(counts).toBeLessThan(size / 5);
}
