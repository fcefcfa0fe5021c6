import { listPositions } from "../plane/ports/table.js";

/** Kept in the file's `user_version`. Raise it for any change that older code would misread. */
export const schemaVersion = 1;

const listIndexes = listPositions.map(
  (position) => `
    CREATE INDEX items_list${position} ON items (list${position}, list_order, pk, sk)
    WHERE list${position} IS NOT NULL;`,
);

export const schema = `
  CREATE TABLE items (
    pk TEXT NOT NULL,
    sk TEXT NOT NULL,
    version TEXT NOT NULL,
    format INTEGER NOT NULL,
    due_shard INTEGER,
    due_at INTEGER,
    expires_at_seconds INTEGER,
    list_order TEXT,
    ${listPositions.map((position) => `list${position} TEXT,`).join(" ")}
    data TEXT NOT NULL,
    PRIMARY KEY (pk, sk)
  );
  CREATE INDEX items_due ON items (due_shard, due_at, pk, sk) WHERE due_shard IS NOT NULL;
  CREATE INDEX items_expiry ON items (expires_at_seconds) WHERE expires_at_seconds IS NOT NULL;
  ${listIndexes.join("")}

  CREATE TABLE counters (
    pk TEXT NOT NULL,
    sk TEXT NOT NULL,
    value INTEGER NOT NULL,
    PRIMARY KEY (pk, sk)
  ) WITHOUT ROWID;

  CREATE TABLE messages (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    queue TEXT NOT NULL,
    sent_at INTEGER NOT NULL,
    visible_at INTEGER NOT NULL,
    receives INTEGER NOT NULL DEFAULT 0,
    -- 1 from a receive until the handler hides or deletes the message.
    in_flight INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
  );
  CREATE INDEX messages_visible ON messages (queue, visible_at);

  CREATE TABLE dead_letters (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL,
    queue TEXT NOT NULL,
    sent_at INTEGER NOT NULL,
    reason TEXT,
    body TEXT NOT NULL
  );

  PRAGMA user_version = ${schemaVersion};
`;
