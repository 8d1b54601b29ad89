package unglass.core

import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json

typealias Shape = List<Int>

data class Size(val width: Int, val height: Int) {
    internal val swapped get() = Size(height, width)
}

/** manifest.json: a bundle's program, as data. */
@Serializable
class Manifest(
    @SerialName("size") private val sides: List<Int>,
    val inputs: Map<String, Shape>,
    val outputs: Map<String, Shape>,
    @SerialName("min_confidence") val minConfidence: Double,
    val graphs: Map<String, Graph>,
    val stages: List<Stage>,
    val constants: Map<String, StoredTensor>,
    val golden: Map<String, StoredTensor> = emptyMap(),
    val provenance: Map<String, String> = emptyMap(),
    val files: Map<String, String>,
) {
    @Serializable
    class Graph(val inputs: Map<String, Shape>, val outputs: Map<String, Shape>, val targets: Map<String, GraphFile>)

    @Serializable
    class GraphFile(val path: String, val precision: String)

    /** One call of a graph. Each map goes from the graph's own name to the bundle's name for a tensor. */
    @Serializable
    class Stage(val graph: String, val inputs: Map<String, String>, val outputs: Map<String, String>)

    @Serializable
    class StoredTensor(val path: String, val shape: Shape)

    @Serializable
    private class Header(@SerialName("format_version") val version: Int)

    /** The working size. */
    val size get() = Size(sides[0], sides[1])

    private fun checkPaths() {
        val graphFiles = graphs.values.flatMap { it.targets.values }
        for (path in files.keys + graphFiles.map { it.path } + (constants.values + golden.values).map { it.path }) {
            require(INNER_PATH.matches(path)) { "the path $path does not stay inside the bundle" }
        }
    }

    private fun checkWiring() {
        require(sides.size == 2 && sides.all { it > 0 }) { "the size $sides is not a width and a height" }
        val portShapes = graphs.values.flatMap { it.inputs.values + it.outputs.values }
        for (shape in portShapes + (constants.values + golden.values).map { it.shape }) {
            require(shape.all { it > 0 }) { "$shape is no tensor's shape" }
        }
        val view = listOf(1, 3, size.height, size.width)
        val rows = mapOf("pose" to 7, "pose_known" to 1, "focal" to 4).mapValues { listOf(1, it.value) }
        require(
            inputs == rows + mapOf("view1" to view, "view2" to view) &&
                outputs["correction"] == view &&
                outputs["detail"] == listOf(1, 1, size.height, size.width),
        ) { "the inputs and outputs are not those of a bundle of size $sides" }

        val known = (inputs + constants.mapValues { it.value.shape }).toMutableMap()
        for ((index, stage) in stages.withIndex()) {
            val graph = graphs[stage.graph]
            require(graph != null && stage.outputs.keys == graph.outputs.keys) {
                "stage ${index + 1} does not match a graph named ${stage.graph}"
            }
            require(stage.inputs.mapValues { known[it.value] } == graph.inputs) {
                "stage ${index + 1} does not get the inputs that ${stage.graph} needs"
            }
            for ((port, name) in stage.outputs) known[name] = graph.outputs.getValue(port)
        }
        require(outputs.all { known[it.key] == it.value }) { "the stages do not give the outputs" }
        require(golden.isEmpty() || (golden + constants).mapValues { it.value.shape } == known) {
            "the golden tensors are not those of the stages"
        }
    }

    companion object {
        const val FORMAT_VERSION = 1
        private val INNER_PATH = Regex("""\w[\w.-]*(/\w[\w.-]*)*""") // no part starts with a dot
        private val json = Json { ignoreUnknownKeys = true }

        fun parse(text: String): Manifest = explained<IllegalArgumentException, _>("the bundle's manifest is damaged") {
            // The version comes first, because a newer manifest may be laid out in any way.
            val version = json.decodeFromString(Header.serializer(), text).version
            demand(version <= FORMAT_VERSION) {
                "the bundle has format version $version, and this library reads $FORMAT_VERSION; upgrade it"
            }
            require(version > 0) { "there is no format version $version" }
            json.decodeFromString(serializer(), text).apply {
                checkPaths()
                checkWiring()
            }
        }
    }
}
