package unglass.core

/** Why a photo was left as it is. */
enum class Unchanged(val reason: String) {
    SAME_PHOTO("the photos are the same, and not a small step apart"),
    ONE_VIEW("no reflection could be told from the scene in one photo alone"),
    NO_MATCH("the views do not match, or show no reflection that moved between them"),
}

/** [confidence] is the model's estimate of the chance that it improves the photo, if it has one. */
data class Outcome(val confidence: Float?, val unchanged: Unchanged? = null)

/**
 * Cleans any number of photos with one bundle, one after another, on the calling thread.
 * With [oneStageAtATime], each graph is loaded for its stage alone: slower, but large models then fit.
 */
class Remover(
    bundle: ModelBundle,
    unit: ComputeUnit = ComputeUnit.CPU,
    oneStageAtATime: Boolean = false,
) : AutoCloseable {
    val manifest = bundle.manifest
    private val engine = Engine(bundle, unit, oneStageAtATime)

    init {
        // A damaged bundle is refused now, and not in the middle of someone's photo.
        manifest.stages.forEach { bundle.graphFile(it.graph) }
        manifest.constants.values.forEach(bundle::read)
    }

    /**
     * Writes the cleaned pixels over [view1]; a cancellation in the last step leaves it partly cleaned.
     * [strength] scales the change, from 0 to 2.
     */
    @Synchronized
    fun remove(
        view1: Photo,
        view2: Photo? = null,
        pose: Pose? = null,
        strength: Float = 1f,
        cancellation: Cancellation = Cancellation(),
        onProgress: (Progress) -> Unit = {},
    ): Outcome {
        demand(strength in 0f..2f) { "the strength must be from 0 to 2, not $strength" }
        demand(pose == null || view2 != null) { "a pose relates two photos, but only one was given" }
        for (photo in listOfNotNull(view1, view2)) {
            demand(photo.size.width > 0 && photo.size.height > 0) { "a photo has no pixels" }
            checkOrientation(photo.orientation)
            demand(photo.focal35mm?.let { it > 0 && it.isFinite() } != false) {
                "a focal length must be above 0, not ${photo.focal35mm}"
            }
        }
        val steps = listOf("reading") + manifest.stages.map { it.graph } + "applying"
        fun report(index: Int) = onProgress(Progress(steps[index], index, steps.size))

        report(0)
        val inputs = bundleInputs(view1, view2, pose, manifest.size, cancellation)
        val view = inputs.getValue("view1")
        if (view2 != null && areSamePhoto(view, inputs.getValue("view2"))) return Outcome(0f, Unchanged.SAME_PHOTO)

        val outputs = engine.run(manifest.stages, inputs, manifest.outputs.keys, cancellation) { stage, _ ->
            report(stage + 1)
        }
        demand(outputs.values.all { it.isFinite }) { "the model gave NaN or infinity; run the self-test" }
        // One photo holds no evidence of a second layer, whatever the model says.
        val confidence = outputs["confidence"]?.values?.first()?.let { if (view2 == null) 0f else it }
        if (confidence != null && confidence < manifest.minConfidence) {
            return Outcome(confidence, if (view2 == null) Unchanged.ONE_VIEW else Unchanged.NO_MATCH)
        }
        report(steps.lastIndex)
        applyCorrection(view1, view, outputs.getValue("correction"), outputs.getValue("detail"), strength, cancellation)
        return Outcome(confidence)
    }

    /** Frees the graphs. A later call loads them again. */
    @Synchronized
    override fun close() = engine.close()
}
