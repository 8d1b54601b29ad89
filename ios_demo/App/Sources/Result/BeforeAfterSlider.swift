import SwiftUI

/// The original to the left of the split, and the result to its right.
struct BeforeAfterSlider: View {
    let before: CGImage
    let after: CGImage
    @State var split: CGFloat = 0.5

    var body: some View {
        VStack {
            Image(decorative: after, scale: 1)
                .resizable()
                .scaledToFit()
                .overlay {
                    GeometryReader { frame in
                        let width = max(frame.size.width, 1)
                        Image(decorative: before, scale: 1)
                            .resizable()
                            .mask(alignment: .leading) { Rectangle().frame(width: split * width) }
                            .overlay(alignment: .leading) { Color.white.frame(width: 2).offset(x: split * width - 1) }
                            .contentShape(Rectangle())
                            .gesture(
                                DragGesture(minimumDistance: 0).onChanged {
                                    split = min(max($0.location.x / width, 0), 1)
                                })
                    }
                }
                .frame(maxHeight: .infinity)
            Slider(value: $split).accessibilityLabel("Share of the original shown")
        }
    }
}
