package unglass.core

import kotlinx.serialization.SerialName
import kotlinx.serialization.Serializable
import kotlinx.serialization.json.Json
import java.util.Locale

/** Parity with PyTorch, and time, for each stage on each compute unit. */
@Serializable
class SelfTestReport(
    val device: String,
    val onnxruntime: String,
    val bundle: Map<String, String>,
    val units: List<UnitResult>,
) {
    val passed = units.isNotEmpty() && units.all { it.passed }

    @Serializable
    class Check(val tensor: String, val db: Double?, val floor: Double) {
        val passed = db != null && db >= floor
    }

    /** [runMs] is the fastest call, with the copying of its tensors. */
    @Serializable
    class StageResult(
        val graph: String,
        val precision: String,
        @SerialName("load_ms") val loadMs: Double,
        @SerialName("run_ms") val runMs: Double,
        val checks: List<Check>,
    )

    @Serializable
    class UnitResult(
        val unit: ComputeUnit,
        val stages: List<StageResult>,
        val pipeline: Check?,
        val error: String? = null,
    ) {
        val passed = pipeline?.passed == true && stages.all { stage -> stage.checks.all { it.passed } }
    }

    fun toJson() = json.encodeToString(serializer(), this)

    /** A line a stage, with the output that is nearest to failing. */
    fun toText() = buildString {
        fun line(name: String, ms: Double, check: Check) = appendLine(
            "%-12s%7.1f%7.1f%4.0f %s".format(
                Locale.ROOT, name, ms, check.db ?: Double.NaN, check.floor, if (check.passed) "ok" else "FAILED",
            ),
        )
        appendLine("${if (passed) "PASSED" else "FAILED"} on $device, ONNX Runtime $onnxruntime")
        for (result in units) {
            appendLine().appendLine("%-12s%7s%7s%4s".format(result.unit, "ms", "dB", "min"))
            for (stage in result.stages) {
                line(stage.graph, stage.runMs, stage.checks.minBy { it.db ?: Double.NEGATIVE_INFINITY })
            }
            result.pipeline?.let { check -> line("pipeline", result.stages.sumOf { it.runMs }, check) }
            result.error?.let { appendLine("FAILED: $it") }
        }
    }
}

private val json = Json {
    prettyPrint = true
    encodeDefaults = true
}
