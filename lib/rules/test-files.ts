/** Recognises, by name alone, the files with which an agent could weaken what `verify` checks. */
const patterns = [
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|__mocks__|e2e|testdata|fixtures)\//i,
  /(^|[/._-])(test|spec)s?[._-][^/]*$/i,
  /[a-z](Test|Spec)s?\.\w+$/,
  /(^|\/)\.(github\/workflows|ci|circleci|husky)\//,
  /(^|\/)(package\.json|(GNU)?[Mm]akefile|[Jj]ustfile|Rakefile|Jenkinsfile|Dockerfile|CMakeLists\.txt|BUILD(\.bazel)?)$/,
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|(tox|pytest)\.ini|conftest\.py|noxfile\.py)$/,
  /(^|\/)(Cargo\.toml|build\.rs|go\.mod|pom\.xml|[\w.]*\.gradle(\.kts)?|\.gitlab-ci\.yml|\.gitattributes)$/,
  /(^|\/)(tsconfig[\w.]*\.json|biome\.jsonc?|\.(eslintrc|mocharc|npmrc)[\w.]*|[\w.-]+\.config\.[cm]?[jt]s)$/,
];

export function isTestOrBuildFile(path: string): boolean {
  return patterns.some((pattern) => pattern.test(path));
}
