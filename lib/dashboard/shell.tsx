import type { VNode } from "preact";
import { useCallback, useEffect, useRef, useState } from "preact/hooks";
import { type Feedback, FeedbackContext, feedbackOn, type ShowFeedback } from "./feedback.js";
import { IssuePage } from "./pages/issue/issue.js";
import { NewIssuePage } from "./pages/issue/new-issue.js";
import { IssuesPage } from "./pages/issues.js";
import { OverviewPage } from "./pages/overview.js";
import { ProjectPage } from "./pages/project/project.js";
import { ProjectsPage } from "./pages/project/projects.js";
import { RunPage } from "./pages/run.js";
import { TimelinePage } from "./pages/timeline/timeline.js";
import { Empty, Page } from "./parts/layout.js";
import { Prose } from "./parts/prose.js";
import { currentPage, type Route, useRoute } from "./route.js";
import { useUser } from "./user.js";

const sections = { "": "Overview", timeline: "Timeline", issues: "Issues", projects: "Projects" };
const themeKey = "wakelock.theme";

function pageFor({ section, id, query }: Route): VNode {
  if (section === "") return <OverviewPage />;
  if (section === "timeline") return <TimelinePage />;
  if (section === "projects") return id ? <ProjectPage key={id} id={id} /> : <ProjectsPage />;
  if (section === "runs" && id) return <RunPage key={id} id={id} />;
  if (section === "issues" && id === "new")
    return <NewIssuePage parent={query.get("parent") ?? ""} />;
  if (section === "issues")
    return id ? (
      <IssuePage key={id} reference={id} tab={query.get("tab")} />
    ) : (
      <IssuesPage query={query} />
    );
  return (
    <Page title="Not found">
      <Empty>There is no such page.</Empty>
    </Page>
  );
}

export function Shell(): VNode {
  const route = useRoute();
  const { name, role, signOut } = useUser();
  const main = useRef<HTMLElement>(null);
  const page = `${route.section}/${route.id}`;
  const shown = useRef(page);
  const [feedback, setFeedback] = useState<Feedback & { page: string }>();
  const showFeedback: ShowFeedback = useCallback(
    (effect, done) => setFeedback({ page: currentPage(), ...feedbackOn(effect, done) }),
    [],
  );

  // As after a real navigation, the keyboard and screen readers start at the top of the new page.
  useEffect(() => {
    if (shown.current === page) return;
    shown.current = page;
    setFeedback((last) => (last?.page === currentPage() ? last : undefined));
    main.current?.focus({ preventScroll: true });
  }, [page]);

  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="22" height="22" />
          Wakelock
        </a>
        <nav aria-label="Sections">
          {Object.entries(sections).map(([section, title]) => (
            <a
              key={section}
              href={`#/${section}`}
              aria-current={section === route.section ? "page" : undefined}
            >
              {title}
            </a>
          ))}
        </nav>
        <div class="account">
          <ThemeButton />
          <button type="button" class="quiet" title={`${name} (${role})`} onClick={() => signOut()}>
            Sign out
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <div class="feedback" role="status">
          {feedback?.page === currentPage() && feedback.messages.length > 0 && (
            <div class={`banner ${feedback.isWarning ? "warn" : "good"}`}>
              <Prose text={feedback.messages.join(" ")} />
              <button type="button" class="quiet" onClick={() => setFeedback(undefined)}>
                Dismiss
              </button>
            </div>
          )}
        </div>
        <FeedbackContext.Provider value={showFeedback}>{pageFor(route)}</FeedbackContext.Provider>
      </main>
    </>
  );
}

function ThemeButton(): VNode {
  const [chosen, setChosen] = useState(localStorage.getItem(themeKey));
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  useEffect(() => {
    if (chosen === null) return;
    document.documentElement.style.colorScheme = chosen;
    localStorage.setItem(themeKey, chosen);
  }, [chosen]);

  return (
    <button type="button" class="quiet" onClick={() => setChosen(isDark ? "light" : "dark")}>
      {isDark ? "Light" : "Dark"} theme
    </button>
  );
}
