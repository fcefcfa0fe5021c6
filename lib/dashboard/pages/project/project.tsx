/** A project's policy: a form for an admin, and the same settings as text for anyone else. */
import type { VNode } from "preact";
import type { EditView, PolicyView } from "../../../model/policy.js";
import { useLive } from "../../live.js";
import { Card, Empty, Facts, Loaded, Page } from "../../parts/layout.js";
import { Rows } from "../../parts/lists.js";
import { dayAndClock } from "../../parts/words.js";
import { href } from "../../route.js";
import { useUser } from "../../user.js";
import { PolicyEditor } from "./editor.js";
import { isSavedOn, savedText } from "./policy-draft.js";
import { inPageWords, type Setting, sectionsFor, settingOf, textOf } from "./settings.js";
import { Value } from "./value.js";

export function ProjectPage({ id }: { readonly id: string }): VNode {
  const live = useLive(`policy/${id}`, (client) => client.getPolicy(id));
  const isAdmin = useUser().role === "admin";
  const file = live.data?.file;
  const destination = file ? `An edit is written to ${file}.` : "An edit is saved as a revision.";
  return (
    <div class="policy">
      <Page
        title={`Policy of ${id}`}
        subtitle={live.data && (isAdmin ? destination : "Only an admin can edit it.")}
        actions={<a href={href.issues({ project: id })}>Issues of {id}</a>}
      >
        <Loaded live={live}>
          {(policy) => (
            <>
              {isAdmin ? (
                <PolicyEditor policy={policy} refresh={live.refresh} />
              ) : (
                <ReadOnly {...policy} />
              )}
              {policy.edits.length > 0 && <Edits edits={policy.edits} />}
            </>
          )}
        </Loaded>
      </Page>
    </div>
  );
}

function ReadOnly({ settings: saved, choices }: PolicyView): VNode {
  function fact(setting: Setting): [string, VNode] {
    const text = savedText(saved, setting);
    const effect = choices[setting.key]?.find(({ value }) => textOf(value) === text)?.effect;
    const shown = (
      <>
        <Value {...{ setting, text }} />
        {effect && <p class="faint">{inPageWords(effect)}</p>}
      </>
    );
    return [setting.label, shown];
  }
  return (
    <>
      {sectionsFor(Object.keys(saved)).map((section) => (
        <Card key={section.title} title={section.title}>
          {isSavedOn(saved, section) ? (
            <Facts of={Object.fromEntries(section.settings.map(fact))} />
          ) : (
            <Empty>{section.optional?.whenOff}</Empty>
          )}
        </Card>
      ))}
    </>
  );
}

function Edits({ edits }: { readonly edits: readonly EditView[] }): VNode {
  return (
    <Card title="Edits in effect">
      <p class="omitted">
        <code>wakelock apply</code> refuses to overwrite these from a file that has not seen them.{" "}
        <code>wakelock config pull</code> brings them into the file.
      </p>
      <Rows name="edits" items={edits.toReversed()} first={5}>
        {({ revision, author, createdAt, settings }) => (
          <li key={revision} class="entry">
            <span>{settings.map((key) => settingOf(key).label).join(", ")}</span>
            <small>
              {author} · <time dateTime={createdAt}>{dayAndClock(createdAt)}</time>
            </small>
          </li>
        )}
      </Rows>
    </Card>
  );
}
