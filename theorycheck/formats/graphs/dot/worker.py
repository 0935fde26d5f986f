"""A script that gives Graphviz's parser a process of its own: DOT texts in, graphs out, both as JSON.

Graphviz reports errors only on the standard error of C, and pygraphviz leaks an open file with each one,
until the process crashes. The script imports nothing of this package, so that it starts quickly.
"""

import json
import sys


def main() -> None:
    request = json.load(sys.stdin)
    sys.path[:] = request["path"]
    import pygraphviz

    graphs = []
    for text in request["texts"]:
        graph = pygraphviz.AGraph(string=text)
        nodes = [(node, node.attr.to_dict()) for node in graph.nodes_iter()]
        edges = [(*edge, edge.attr.to_dict()) for edge in graph.edges_iter()]
        graphs.append({"nodes": nodes, "edges": edges})
    sys.stdout.write(json.dumps(graphs))


if __name__ == "__main__":
    main()
