import type { Database } from "./database.js";

/** Tracks, by receipt, which deliveries were in flight when the store failed. */
export interface Deliveries {
  begin(receipt: string): void;
  /** The handler is done with the message, which will be delivered again. */
  end(receipt: string): void;
  forget(receipt: string): void;
  metFault(receipt: string): boolean;
}

export function trackDeliveries(database: Database): Deliveries {
  const underWay = new Set<string>();
  const faulted = new Set<string>();
  database.onFault(() => {
    for (const receipt of underWay) faulted.add(receipt);
  });
  return {
    begin(receipt) {
      underWay.add(receipt);
      faulted.delete(receipt);
    },
    end: (receipt) => void underWay.delete(receipt),
    forget(receipt) {
      underWay.delete(receipt);
      faulted.delete(receipt);
    },
    metFault: (receipt) => faulted.has(receipt),
  };
}
