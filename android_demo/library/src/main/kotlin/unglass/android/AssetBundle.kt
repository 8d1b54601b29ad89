package unglass.android

import android.content.Context
import android.content.res.AssetManager
import unglass.core.UnglassException
import unglass.core.explained
import java.io.File
import java.io.IOException

private val unpacking = Any()

/** ONNX Runtime reads graphs and their weight files by path, so assets are unpacked, once for each install. */
internal fun unpackedBundle(context: Context, asset: String): File = synchronized(unpacking) {
    val home = File(context.noBackupFilesDir, "unglass-bundles/$asset")
    val folder = File(home, "${context.packageManager.getPackageInfo(context.packageName, 0).lastUpdateTime}")
    if (!folder.isDirectory) {
        explained<IOException, _>("cannot unpack the bundle") {
            if ("manifest.json" !in context.assets.list(asset).orEmpty()) {
                throw UnglassException("the app has no bundle in assets/$asset; copy one there with `unglass embed`")
            }
            home.deleteRecursively()
            val draft = File(home, "partial")
            context.assets.copy(asset, draft)
            if (!draft.renameTo(folder)) throw IOException("cannot make $folder")
        }
    }
    folder
}

private fun AssetManager.copy(path: String, target: File) {
    val children = list(path).orEmpty()
    if (children.isEmpty()) {
        target.parentFile?.mkdirs()
        open(path).use { source -> target.outputStream().use(source::copyTo) }
    } else {
        for (child in children) copy("$path/$child", File(target, child))
    }
}
