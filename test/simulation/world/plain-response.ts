/** The bundle's `Response`. A real one wraps its text in a stream, which costs more than a step. */
class PlainResponse {
  readonly status: number;
  readonly headers: Map<string, string>;

  constructor(
    private readonly body: string,
    init?: { readonly status?: number; readonly headers?: Headers },
  ) {
    this.status = init?.status ?? 200;
    this.headers = new Map(init?.headers instanceof Headers ? init.headers : []);
  }

  async text(): Promise<string> {
    return this.body;
  }
}

export { PlainResponse as Response };
